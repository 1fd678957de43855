"""Sets up a checkout, then runs the program or its tests. It needs nothing but Python.

python3 packaging/bootstrap.py demo          or any other command of raman-review
python3 packaging/bootstrap.py test          further arguments go to pytest
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*words: object) -> None:
    line = [str(word) for word in words]
    print("$", *line, flush=True)
    if subprocess.call(line):
        sys.exit("Set-up stopped, because that command failed.")


def install_debian_packages() -> None:
    """Qt's libraries, a font for the window, and one for Chinese names."""
    sys.path.insert(0, str(ROOT))
    from gui.preflight import DEBIAN_PACKAGES

    wanted = [*DEBIAN_PACKAGES.split(), "fonts-dejavu-core", "fonts-wqy-microhei"]
    if find_spec("ensurepip") is None:
        wanted.append("python3-venv")
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Abbrev} ${Package} ${Provides}\n"]
    known = subprocess.check_output(query, text=True).replace(",", " ").splitlines()
    installed = {name for line in known if line[1:2] == "i" for name in line.split()}
    if missing := [name for name in wanted if name not in installed]:
        apt = ["apt-get"] if os.geteuid() == 0 else ["sudo", "apt-get"]
        run(*apt, "update", "-qq")
        run(*apt, "install", "-qq", "--yes", "--no-install-recommends", *missing)


def install_project(extras: str) -> None:
    """Again only when the dependencies have changed."""
    stamp, wanted = VENV / f"installed{extras}.cfg", (ROOT / "setup.cfg").read_bytes()
    if not stamp.exists() or stamp.read_bytes() != wanted:
        run(sys.executable, "-m", "venv", VENV)
        run(PYTHON, "-m", "pip", "install", "--quiet", "--editable", f"{ROOT}{extras}")
        stamp.write_bytes(wanted)


def main(words: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (any Python may be asked to run this file)
        sys.exit("Raman Review needs Python 3.11 or later.")
    if sysconfig.get_platform() == "win-arm64":
        sys.exit("OpenSlide has no build for this Python. Install the 64-bit (x64) Python instead.")
    if sys.platform == "linux" and shutil.which("apt-get"):
        install_debian_packages()
    if words[:1] == ["test"]:
        install_project("[dev]")
        on_two_cores = ["-n", "2", "--dist", "worksteal"]
        return subprocess.call([PYTHON, "-m", "pytest", "-q", *on_two_cores, *words[1:]], cwd=ROOT)
    install_project("")
    return subprocess.call([PYTHON, ROOT / "main.py", *words])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
