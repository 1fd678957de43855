"""Builds the Windows installer in dist/, on Windows or, through Wine, on Linux.

python3 packaging/build_installer.py

It needs micromamba and NSIS. docs/installing.md has the details.
"""

import runpy
import sys
from pathlib import Path, PureWindowsPath

import notices
import windows_python
from windows_python import IS_WINDOWS, PREFIX, ROOT, run, windows_path

VERSION: str = runpy.run_path(str(ROOT / "core" / "__init__.py"))["__version__"]
INSTALLER = ROOT / "dist" / f"Raman-Review-{VERSION}-setup.exe"
BUILD = ROOT / "build" / "windows"
WORK = BUILD / "raman-review"
APP = BUILD / "app" / "raman-review"


def freeze() -> None:
    """Make `APP`, a folder that runs without Python."""
    windows_python.run_python(
        *("-m", "PyInstaller", "--noconfirm", "--log-level=WARN"),
        *("--workpath", windows_path(BUILD), "--distpath", windows_path(APP.parent)),
        windows_path(ROOT / "packaging" / "raman-review.spec"),
    )


def library_files(sources: list[str]) -> list[PureWindowsPath]:
    """Return those of the app's files that are not our own, relative to the Python's folder."""
    python, ours = (PureWindowsPath(windows_path(folder)) for folder in (PREFIX, ROOT))
    found = []
    for source in map(PureWindowsPath, sources):
        if source.is_relative_to(python):
            found.append(source.relative_to(python))
        elif source.is_absolute() and not source.is_relative_to(ours):
            sys.exit(f"The app took {source} from this computer, and its license is unknown.")
    return found


def write_notices() -> None:
    sources = (WORK / "sources.txt").read_text("utf-8").splitlines()
    text = notices.notices(notices.bundled_packages(PREFIX, library_files(sources)))
    (APP / "Third-party notices.txt").write_text(text, "utf-8", newline="\r\n")


def file_lists(app: Path) -> tuple[list[str], list[str]]:
    """Return the NSIS lines that install the folder's files, and those that remove just these."""

    def installed(path: Path) -> str:
        parts = (part.replace("$", "$$") for part in path.relative_to(app).parts)
        return "\\".join(["$INSTDIR", *parts])

    install, remove = [], []
    for folder in (app, *sorted(path for path in app.rglob("*") if path.is_dir())):
        files = sorted(path for path in folder.iterdir() if path.is_file())
        install += [f'SetOutPath "{installed(folder)}"', *(f'File "{file}"' for file in files)]
        remove += [f'RMDir "{installed(folder)}"', *(f'Delete "{installed(f)}"' for f in files)]
    return install, remove[::-1]


def size_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def pack(app: Path, version: str, installer: Path) -> None:
    """Make an installer of the folder. The lists of its files are written beside the folder."""
    install, remove = app.with_name("install.nsh"), app.with_name("remove.nsh")
    for path, lines in zip((install, remove), file_lists(app), strict=True):
        path.write_text("\n".join(lines) + "\n", "utf-8")
    installer.parent.mkdir(exist_ok=True)
    defined = {
        "VERSION": version,
        "OUT": installer,
        "ICON": WORK / "raman-review.ico",
        "PICTURE": WORK / "welcome.bmp",
        "SIZE_KB": size_bytes(app) // 1024,
        "INSTALL": install,
        "REMOVE": remove,
    }
    options = (f"-D{name}={value}" for name, value in defined.items())
    run("makensis", "-V2", "-WX", *options, ROOT / "packaging" / "installer.nsi")


def main() -> None:
    windows_python.require("micromamba", "makensis", *([] if IS_WINDOWS else ["wine"]))
    windows_python.prepare()
    freeze()
    write_notices()
    pack(APP, VERSION, INSTALLER)
    sizes_mb = INSTALLER.stat().st_size / 1e6, size_bytes(APP) / 1e6
    print("Built {}: {:.0f} MB, and {:.0f} MB once installed.".format(INSTALLER, *sizes_mb))


if __name__ == "__main__":
    main()
