import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.simulated import tissue, tissue_table, write_slide, write_spectrum

MAIN = Path(__file__).parents[1] / "main.py"


def in_a_process(*words, **environment):
    inherited = {
        k: v
        for k, v in os.environ.items()
        if k not in ("QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")
    }
    return subprocess.run(
        [sys.executable, MAIN, *words],
        env=inherited | environment,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=120,
    )


def test_from_import_to_a_model_that_scores_another_study(cli, tmp_path):
    first, second, model = tmp_path / "a.study", tmp_path / "b.study", tmp_path / "model.json"
    cli("import", first, tissue_table(tmp_path / "a.csv", prefix="Secret-"))
    assert "No model" in cli("summary", first)
    cli("report", first, tmp_path / "untrained.pdf")
    assert "No model" in PdfReader(tmp_path / "untrained.pdf").pages[0].extract_text()
    assert "held out by patient" in cli("train", first, "--splits", 2, "--save", model)
    assert (
        "Secret-" not in model.read_text()
        and json.loads(model.read_text())["model"]["reproducibility"]["splits"] == 2
    )
    cli("import", second, tissue_table(tmp_path / "b.csv", seed=3, patients=2))
    cli("score", second, "--model", model)
    assert "Scored 12 targets" in cli(
        "import", second, tissue_table(tmp_path / "c.csv", "U", seed=4, patients=1)
    )
    summary = json.loads(cli("summary", second, "--json"))
    assert sum(summary["bins"].values()) == 36 and summary["accuracy"]["auc"]["value"] > 0.9
    before = second.read_bytes()
    model.write_text(model.read_text()[:-100])
    assert "damaged" in cli("score", second, "--model", model, status=1)
    assert "cannot be saved" in cli("train", first, "--save", second, status=1)
    assert second.read_bytes() == before


def test_inspect_describes_a_spectrum_or_a_slide(cli, tmp_path):
    facts = json.loads(
        cli("inspect", write_spectrum(tmp_path / "a.txt", tissue(1, 1)[0][0]), "--json")
    )
    assert [facts[name] for name in ("spectra", "points", "axis_min", "axis_max")] == [
        1,
        1500,
        400,
        3150,
    ]
    facts = json.loads(cli("inspect", write_slide(tmp_path / "a.tif", mpp=None), "--json"))
    assert facts == {"width": 2048, "height": 1536, "levels": 2, "mpp_x": None, "mpp_y": None}


@pytest.mark.parametrize("words", [["summary"], ["train"], ["open"], ["inspect"]])
def test_a_missing_file_is_one_plain_message_and_is_not_created(cli, tmp_path, words):
    said = cli(*words, tmp_path / "gone.study", status=1)
    assert (
        "gone.study does not exist" in said
        and said.count("\n") == 1
        and not list(tmp_path.iterdir())
    )


def test_a_wrong_option_is_a_usage_error(cli):
    assert "--labels" in cli("train", "a.study", "--labels", "guess", status=2)


def test_the_demo_never_overwrites_a_real_study(cli, trained_path):
    assert "is a real study" in cli("demo", trained_path, "--no-window", status=1)


def test_a_pipe_gets_utf_8_whatever_the_system_prefers(trained_path):
    done = in_a_process("summary", trained_path, PYTHONIOENCODING="cp1252")
    assert done.returncode == 0 and "48 targets" in done.stdout and "cm⁻¹" in done.stdout


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="only Linux can lack a display")
def test_without_a_display_or_qts_libraries_the_program_says_what_to_do(tmp_path):
    done = in_a_process()
    assert done.returncode == 1 and "no display" in done.stderr and "Traceback" not in done.stderr
    (tmp_path / "libEGL.so.1").write_text("broken")
    done = in_a_process(LD_LIBRARY_PATH=str(tmp_path), QT_QPA_PLATFORM="offscreen")
    assert done.returncode == 1 and "apt-get install libegl1" in done.stderr
