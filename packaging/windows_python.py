"""A Python for Windows with the program's libraries, and running it: on Linux, under Wine."""

import os
import shutil
import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IS_WINDOWS = sys.platform == "win32"
CACHE = Path(
    os.environ.get("LOCALAPPDATA" if IS_WINDOWS else "XDG_CACHE_HOME") or Path.home() / ".cache",
    "raman-review-build",
)
PREFIX = CACHE / "python"
PYTHON_VERSION = "3.12"
_PINS = ["PyQt6==6.8.*", "PyQt6-Qt6==6.8.*", "scipy==1.17.*"]  # as tried under Wine
# Windows lacks these until a program brings them, so Wine's own must not stand in.
_NOT_IN_WINDOWS = "msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1,vcomp140,concrt140"


def require(*programs: str) -> None:
    if missing := [name for name in programs if not shutil.which(name)]:
        sys.exit(f"Install {', '.join(missing)} first. docs/installing.md says how.")


def run(*words: object, env: dict[str, str] | None = None) -> None:
    line = [str(word) for word in words]
    print("$", *line, flush=True)
    # Under Wine, Python starts only if its output is a pipe or a terminal.
    with subprocess.Popen(
        line,
        cwd=ROOT,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    ) as process:
        for printed in process.stdout or ():
            print(printed, end="", flush=True)
    if process.returncode:
        sys.exit("Stopped, because that command failed.")


def _requirements() -> list[str]:
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg", "utf-8")
    lists = setup["options"]["install_requires"], setup["options.extras_require"]["app"]
    return [line for listed in lists for line in listed.splitlines() if line] + _PINS


def _conda_environment(folder: Path, *wanted: str) -> None:
    """Create it, unless an earlier build has. Its packages stay cached, with their licenses."""
    stamp = folder / "created.txt"
    if not stamp.exists() or stamp.read_text() != str(wanted):
        shutil.rmtree(folder, ignore_errors=True)
        run(
            *("micromamba", "create", "--quiet", "--yes", "--root-prefix", CACHE / "mamba"),
            *("--override-channels", "--channel", "conda-forge", "--prefix", folder, *wanted),
            env=os.environ | {"CONDA_PKGS_DIRS": str(CACHE / "packages")},
        )
        stamp.write_text(str(wanted))


def prepare() -> None:
    """Make the Python in `PREFIX`, or bring its libraries into line with setup.cfg."""
    _conda_environment(CACHE / "tools", "uv")
    _conda_environment(PREFIX, "--platform=win-64", f"python={PYTHON_VERSION}")
    # Wine 8 crashes on a WMI query. Without this module, Python asks Windows in the older way.
    (PREFIX / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
    uv = CACHE / "tools" / ("Library/bin/uv.exe" if IS_WINDOWS else "bin/uv")
    run(
        *(uv, "pip", "install", "--quiet", "--exact", "--only-binary=:all:"),
        *("--python", sys.executable, "--target", PREFIX / "Lib" / "site-packages"),
        *("--python-platform=x86_64-pc-windows-msvc", f"--python-version={PYTHON_VERSION}"),
        *_requirements(),
    )


def windows_path(path: Path) -> str:
    return str(path) if IS_WINDOWS else "Z:" + str(path).replace("/", "\\")


def wine_environment(folder: Path) -> dict[str, str]:
    """Return the environment for a Windows 10 in the folder, which is set up on first use."""
    env = os.environ | {
        "WINEPREFIX": str(folder),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d",
        "LC_ALL": "C.UTF-8",
    }
    stamp = folder / "created.txt"
    if not stamp.exists():
        run("wine", "winecfg", "-v", "win10", env=env)
        run("wineserver", "--wait", env=env)
        # Windows 10 has this C runtime. Wine's own lacks functions that NumPy calls.
        shutil.copy(PREFIX / "ucrtbase.dll", folder / "drive_c" / "windows" / "system32")
        stamp.touch()
    env["WINEDLLOVERRIDES"] += f";ucrtbase=n,b;{_NOT_IN_WINDOWS}=n"
    return env


def run_python(*words: object) -> None:
    libraries = ";".join(windows_path(path) for path in (PREFIX, PREFIX / "Library" / "bin"))
    if IS_WINDOWS:  # nothing else on the PATH, where PyInstaller would find other programs' DLLs
        path = f"{libraries};{os.environ['SYSTEMROOT']}\\System32"
        run(PREFIX / "python.exe", *words, env=os.environ | {"PATH": path})
    else:
        env = wine_environment(CACHE / "wine") | {"WINEPATH": libraries}
        run("wine", PREFIX / "python.exe", *words, env=env)
