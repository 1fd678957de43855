"""What goes into the Windows installer. trial.py tries the installer itself."""

import json
import sys
from pathlib import Path, PureWindowsPath

import imagecodecs
import pytest
import tifffile

sys.path.insert(0, str(Path(__file__).parents[2] / "packaging"))

import notices
import trimming
from build_installer import file_lists, library_files
from windows_python import PREFIX, ROOT, windows_path

from core.slides.dicom import _CODECS


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_every_codec_that_a_slide_can_need_is_bundled():
    decoders = [getattr(imagecodecs, f"{name}_decode") for name in _CODECS.values()]
    for compression in tifffile.COMPRESSION:
        if compression in tifffile.TIFF.DECOMPRESSORS:
            decoders.append(tifffile.TIFF.DECOMPRESSORS[compression])
    needed = {decoder.__globals__["__name__"] for decoder in decoders}
    assert "imagecodecs._webp" in needed
    assert needed.isdisjoint(trimming.UNUSED_MODULES)


@pytest.mark.parametrize(
    ("path", "is_needed"),
    [
        ("qtawesome/fonts/remixicon-charmap-2.5.0.json", True),
        ("qtawesome/fonts/phosphor-1.3.0.ttf", False),
        ("PyQt6/Qt6/plugins/imageformats/qjpeg.dll", True),
        ("PyQt6/Qt6/plugins/imageformats/qsvg.dll", True),
        ("PyQt6/Qt6/plugins/imageformats/libqsvg.so", True),
        ("PyQt6/Qt6/plugins/imageformats/qpdf.dll", False),
        ("PyQt6/Qt6/bin/MSVCP140.dll", False),
        ("numpy.libs/msvcp140-a4c2229b.dll", True),
        ("core/spectra/arpls_loops.py", True),
    ],
)
def test_what_is_left_out(path, is_needed):
    assert trimming.is_needed(path) == is_needed


def test_the_uninstaller_removes_files_by_name_and_then_only_empty_folders(tmp_path):
    write(tmp_path / "a.exe")
    write(tmp_path / "lib" / "deep" / "b.dll")
    install, remove = file_lists(tmp_path)
    assert install[-2:] == [
        r'SetOutPath "$INSTDIR\lib\deep"',
        f'File "{tmp_path / "lib" / "deep" / "b.dll"}"',
    ]
    assert remove == [
        r'Delete "$INSTDIR\lib\deep\b.dll"',
        r'RMDir "$INSTDIR\lib\deep"',
        r'RMDir "$INSTDIR\lib"',
        r'Delete "$INSTDIR\a.exe"',
        r'RMDir "$INSTDIR"',
    ]


@pytest.fixture
def python(tmp_path):
    for name in ("used", "unused"):
        about = tmp_path / "Lib" / "site-packages" / f"{name}-1.0.dist-info"
        write(about / "METADATA", f"Name: {name}\nVersion: 1.0\nLicense-Expression: MIT\n")
        write(about / "RECORD", f"{name}/code.py,,\n{name}/fonts/LICENSE_FONT,,\n")
        write(about.parent / name / "code.py")
        write(about.parent / name / "fonts" / "LICENSE_FONT", f"Terms of the {name} font")
    write(tmp_path / "zlib" / "info" / "licenses" / "LICENSE", "Terms of zlib")
    record = {"name": "zlib", "version": "1.3", "license": "Zlib", "files": ["zlib.dll"]}
    record["extracted_package_dir"] = str(tmp_path / "zlib")
    write(tmp_path / "conda-meta" / "zlib.json", json.dumps(record))
    return tmp_path


def test_the_notices_are_those_of_what_is_bundled(python):
    bundled = [PureWindowsPath("Lib/site-packages/used/code.py"), PureWindowsPath("zlib.dll")]
    text = notices.notices(notices.bundled_packages(python, bundled))
    for part in ("used 1.0   MIT", "Terms of the used font", "Terms of zlib", "Open Font License"):
        assert part in text
    assert "--- DCMTK.txt ---" in text and "Terms of the unused" not in text


def test_a_file_of_unknown_origin_stops_the_build(python):
    with pytest.raises(LookupError, match=r"stray\.dll"):
        notices.bundled_packages(python, [PureWindowsPath("stray.dll")])
    known = [windows_path(PREFIX / "zlib.dll"), windows_path(ROOT / "main.py")]
    assert library_files(known) == [PureWindowsPath("zlib.dll")]
    with pytest.raises(SystemExit, match="license is unknown"):
        library_files([r"C:\Program Files\Other\stray.dll"])
