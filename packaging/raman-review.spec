# Builds dist/raman-review, a folder that runs without Python:
#     pyinstaller packaging/raman-review.spec
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

HERE = Path(SPECPATH)
ROOT = HERE.parent
ICON = None if sys.platform == "linux" else str(HERE / "raman-review.png")

analysis = Analysis(
    [str(ROOT / "main.py")],
    pathex=[str(ROOT)],
    datas=[
        *((str(ROOT / "resources" / f"*.{kind}"), "resources") for kind in ("csv", "qss", "svg")),
        (str(ROOT / "resources" / "fonts"), "resources/fonts"),
        *collect_data_files("qtawesome", includes=["fonts/remixicon*"]),
    ],
    binaries=[
        library
        for package in ("openslide_bin", "slideio")
        for library in collect_dynamic_libs(package, search_patterns=["*.dll", "*.dylib", "*.so*"])
    ],
    hiddenimports=["resources", *collect_submodules("imagecodecs")],
    hooksconfig={"matplotlib": {"backends": ["Agg", "QtAgg", "pdf", "svg"]}},
    excludes=["tkinter", "pytest", "hypothesis", "mypy"],
    # Numba uses our cache folder only for a function whose source file it can find.
    module_collection_mode={"core.spectra.arpls_loops": "py"},
)
modules = PYZ(analysis.pure)


def program(name, console):
    return EXE(
        modules, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=ICON
    )


# Elsewhere than on Linux, a program either prints to a terminal or starts without one.
programs = [program("raman-review", console=True)]
if sys.platform != "linux":
    programs.append(program("Raman Review", console=False))
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="raman-review")

shutil.copy(ROOT / "LICENSE", folder.name)
if sys.platform == "linux":
    for name in ("raman-review.desktop", "raman-review.png"):
        shutil.copy(HERE / name, folder.name)
elif sys.platform == "darwin":
    BUNDLE(programs[1], analysis.binaries, analysis.datas, name="Raman Review.app", icon=ICON)
