"""Tries the built installer under Wine, as a user with no Python. It is no part of the tests.

    RAMAN_REVIEW_TEST_DATA=FOLDER python -m tests.installer.trial

Its screenshots and PDFs stay in build/trial, to be looked at.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from click.testing import CliRunner
from pypdf import PdfReader

sys.path.insert(0, str(Path(__file__).parents[2] / "packaging"))

from build_installer import INSTALLER, VERSION, pack
from windows_python import ROOT, require, windows_path

from main import commands
from tests.installer.computer import PATIENCE_SECONDS, new_computer, wait_for
from tests.simulated import slide_pixels
from tests.simulated_czi import write_czi
from tests.simulated_dicom import write_dicom

APP_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\RamanReview"
STUDY_KEY = r"HKCU\Software\Classes\.study"
SPECTRA = (
    "spectra/renishaw/renishaw_test_map.wdf",
    "spectra/spc/PST_Reflex532_Z050_010_10000msx2.spc",
    "spectra/jcamp/tannic_acid.jdx",
    "spectra/witec/Witec-Map_full.txt",
    "faults/spectra/Si-data.WIP",
    "faults/spectra/test_opus.0",
    "faults/spectra/polystyrene.SPE",
    "faults/spectra/rubpy3_in_ethanolpulsed.sif",
    "faults/spectra/jobinyvon_test_spec_3s_cm-1.xml",
    "faults/spectra/cube.mat",
    "faults/spectra/v73.mat",
)
SLIDES = (
    "slides/CMU-1-Small-Region.svs",
    "slides/TCGA-CR-7395-01A-01-TS1.svs",
    "slides/OS-1-detail.ome.tif",
    "slides/TCGA-A1-A0SB-01Z-00-DX1_level2.jpg",
    "slides/sm_image.dcm",
    "faults/slides/vsi-ets-test-jpg2k.vsi",
    "faults/slides/CMU-1-Small-Region.webp.tiff",
    "faults/slides/ycbcr_strips.tif",
    "faults/slides/jpeg2000_tiles.tif",
    "faults/slides/12_bit.ome.tif",
)


def from_source(*words):
    result = CliRunner().invoke(commands, [str(word) for word in words])
    assert result.exit_code == 0, result.output
    return result.stdout


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def picture_colors(pdf):
    pictures = (picture.image for page in PdfReader(pdf).pages for picture in page.images)
    return np.array([np.asarray(picture.convert("RGB")).mean(axis=(0, 1)) for picture in pictures])


def simulated_slides(folder):
    """Return slides of the kinds that the public data lacks."""
    write_czi(folder / "zeiss.czi", {(0, 0): slide_pixels(512, 256, 1)}, jpeg_xr=True)
    slides = [folder / "zeiss.czi", write_dicom(folder / "dicom", "jpegls", seed=2)[-1]]
    for seed, codec in enumerate(("lzw", "zlib", "zstd", "jpegxl", "jpegxr", "png"), start=4):
        slides.append(folder / f"{codec}.ome.tif")
        tifffile.imwrite(slides[-1], slide_pixels(512, 256, seed), compression=codec, tile=(64, 64))
    return slides


def older_installer(folder):
    """Return an installer of one file, which the present version does not have."""
    (folder / "app" / "_internal" / "stale").mkdir(parents=True)
    (folder / "app" / "_internal" / "stale" / "old.dll").touch()
    pack(folder / "app", "0.0.1", folder / "older.exe")
    return folder / "older.exe"


class Trial:
    def __init__(self, computer, data):
        self.computer, self.data, self.results = computer, data, computer.folder
        self.installed = computer.profile / "AppData/Local/Programs/Raman Review"
        self.home = computer.profile / "AppData/Local/raman-review"
        self.shortcut = (
            computer.profile
            / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Raman Review.lnk"
        )
        self.studies = computer.profile / "Documents" / "Études 乳腺 & more"
        self.study = self.studies / "Łódź breast.study"
        self.misplaced = self.installed / "_internal" / "saved here.study"
        self.older_installer = older_installer(self.results / "older")

    def command(self, *words):
        return self.computer.run(self.installed / "raman-review.exe", *words)

    def refuse_another_programs_folder(self):
        theirs = self.computer.drive / "Other" / "LICENSE"
        theirs.parent.mkdir()
        theirs.write_text("their terms")
        self.computer.run(INSTALLER, "/S", r"/D=C:\Other", status=2)
        assert files_in(theirs.parent) == {theirs} and theirs.read_text() == "their terms"

    def give_the_file_type_back_to_another_program(self):
        self.computer.run("reg", "add", STUDY_KEY, "/ve", "/d", "Other.Study", "/f")
        for _ in ("install", "update"):
            self.computer.run(self.older_installer, "/S")
            assert "RamanReview.Study" in self.computer.run("reg", "query", STUDY_KEY, "/ve")
        self.computer.run(self.installed / "Uninstall.exe", "/S")
        self.computer.wait_until_idle()
        assert "Other.Study" in self.computer.run("reg", "query", STUDY_KEY, "/ve")
        self.computer.run("reg", "delete", STUDY_KEY, "/f")

    def install_over_an_older_version(self):
        self.computer.run(self.older_installer, "/S")
        assert (self.installed / "_internal" / "stale" / "old.dll").exists()
        self.misplaced.write_text("a study")

        setup = self.computer.start(INSTALLER)
        self.computer.window("Setup")
        self.computer.screenshot("1-installer")
        self.computer.press("Setup", "Return")
        wait_for((self.installed / "Raman Review.exe").exists, "the program")
        wait_for(self.shortcut.exists, "the Start menu entry")
        self.computer.screenshot("2-installed")
        self.computer.press("Setup", "Return")
        assert setup.wait(PATIENCE_SECONDS) == 0
        self.computer.window("^Raman Review$")
        self.computer.screenshot("3-welcome")
        self.computer.close("^Raman Review$")
        assert not (self.installed / "_internal" / "stale").exists()
        assert self.misplaced.exists()
        assert VERSION in self.computer.run("reg", "query", APP_KEY, "/v", "DisplayVersion")

    def start_from_the_start_menu(self):
        self.computer.start("start", self.shortcut)
        self.computer.close("^Raman Review$")

    def open_the_demo_and_refuse_to_install_meanwhile(self):
        program = self.computer.start(self.installed / "Raman Review.exe", "demo")
        self.computer.window("simulated data")
        self.computer.screenshot("4-demo", after_seconds=10)
        before = files_in(self.installed)
        self.computer.run(INSTALLER, "/S", status=2)
        uninstaller = self.computer.start(self.installed / "Uninstall.exe")
        self.computer.window("Uninstall")
        self.computer.screenshot("5-uninstaller")
        self.computer.press("Uninstall", "Return")
        self.computer.screenshot("6-still-open")
        self.computer.press("Uninstall", "Escape")
        wait_for(lambda: not self.computer.windows("Uninstall"), "the uninstaller to give up")
        uninstaller.wait(PATIENCE_SECONDS)
        assert files_in(self.installed) == before
        self.computer.close("simulated data")
        assert program.wait(PATIENCE_SECONDS) == 0

    def train_and_report(self):
        def compiled():
            return {path: path.stat().st_mtime_ns for path in self.home.rglob("*.nbc")}

        shutil.copytree(self.data / "studies" / "breast", self.studies)
        self.command("import", self.study, self.studies)
        self.command("train", self.study, "--validation", "spectrum")
        cached = compiled()
        self.command("train", self.study, "--validation", "spectrum", "--seed", "1")
        assert cached and compiled() == cached
        self.command("report", self.study, self.results / "breast.pdf")
        assert "Łódź breast" in PdfReader(self.results / "breast.pdf").pages[0].extract_text()
        self.command("export", self.study, self.studies / "results.xlsx")
        assert len(pd.read_excel(self.studies / "results.xlsx")) == 111

    def read_spectra_as_the_source_does(self):
        for name in SPECTRA:
            words = "inspect", "--json", self.data / name
            expected = json.loads(from_source(*words))
            assert json.loads(self.command(*words)) == pytest.approx(expected), name

    def draw_slides_as_the_source_does(self):
        folder = self.studies / "Lames numérisées"
        folder.mkdir()
        slides = [*(self.data / name for name in SLIDES), *simulated_slides(folder)]
        for name, run, spell in (
            ("slides", self.command, windows_path),
            ("slides-from-source", from_source, str),
        ):
            rows = (f"T{number},{spell(slide)},25,25\n" for number, slide in enumerate(slides))
            table, study = folder / f"{name}.csv", folder / f"{name}.study"
            table.write_text("target,slide,x_px,y_px\n" + "".join(rows), "utf-8")
            run("import", study, table, "--patient", "P1")
            run("report", study, self.results / f"{name}.pdf", "--full")
        drawn = picture_colors(self.results / "slides.pdf")
        assert len(drawn) == len(slides)
        assert drawn == pytest.approx(
            picture_colors(self.results / "slides-from-source.pdf"), abs=1
        )

    def open_a_study_by_double_click(self):
        # Windows looks for a file's type among the user's own too. Wine 8 does not.
        for name in (".study", "RamanReview.Study"):
            keys = (rf"{root}\Software\Classes\{name}" for root in ("HKCU", "HKLM"))
            self.computer.run("reg", "copy", *keys, "/s", "/f")
        self.computer.start("start", self.study)
        self.computer.press("Who is reading", "A", "B", "Return")
        self.computer.window("breast")
        self.computer.screenshot("7-study")
        self.computer.press("breast", "ctrl+1")
        self.computer.screenshot("8-grading", after_seconds=10)
        self.computer.close("breast")
        self.computer.wait_until_idle()
        log = self.home / "errors.log"
        assert not log.exists() or not log.read_text("utf-8"), log.read_text("utf-8")

    def uninstall(self):
        kept = files_in(self.studies) | files_in(self.home)
        self.computer.run(self.installed / "Uninstall.exe", "/S")
        self.computer.wait_until_idle()
        assert set(self.installed.rglob("*")) == {self.misplaced, self.misplaced.parent}
        assert files_in(self.studies) | files_in(self.home) == kept
        assert {self.study, self.home / "Simulated demo.study"} < kept
        assert not self.shortcut.exists()
        for key in (APP_KEY, STUDY_KEY):
            self.computer.run("reg", "query", key, status=1)


def main():
    require("wine", "makensis", "Xvfb", "openbox", "xdotool", "import")
    if not INSTALLER.exists() or "RAMAN_REVIEW_TEST_DATA" not in os.environ:
        sys.exit("Build the installer first, and set RAMAN_REVIEW_TEST_DATA.")
    folder = ROOT / "build" / "trial"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with new_computer(folder) as computer:
        trial = Trial(computer, Path(os.environ["RAMAN_REVIEW_TEST_DATA"]).resolve())
        for step in (
            trial.refuse_another_programs_folder,
            trial.give_the_file_type_back_to_another_program,
            trial.install_over_an_older_version,
            trial.start_from_the_start_menu,
            trial.open_the_demo_and_refuse_to_install_meanwhile,
            trial.train_and_report,
            trial.read_spectra_as_the_source_does,
            trial.draw_slides_as_the_source_does,
            trial.open_a_study_by_double_click,
            trial.uninstall,
        ):
            started = time.monotonic()
            try:
                step()
            except BaseException:
                computer.screenshot("failed", after_seconds=0)
                raise
            print(f"ok: {step.__name__} ({time.monotonic() - started:.0f} s)", flush=True)
    print(f"Passed. Look at the screenshots and PDFs in {folder}.")


if __name__ == "__main__":
    main()
