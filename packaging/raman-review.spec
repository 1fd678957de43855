# Builds dist/raman-review, a folder that runs without Python:
#     pyinstaller packaging/raman-review.spec
import shutil
import sys
from pathlib import Path

from PIL import Image
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

HERE = Path(SPECPATH)
ROOT = HERE.parent
WORK = Path(workpath)
sys.path[:0] = [str(HERE), str(ROOT)]

import trimming
from core import __version__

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
    hiddenimports=["resources", "qtawesome", *collect_submodules("imagecodecs")],
    hooksconfig={"matplotlib": {"backends": ["Agg", "QtAgg", "pdf", "svg"]}},
    # PyInstaller would add "__main__" itself, and then take its cached analysis for outdated.
    excludes=[*trimming.UNUSED_MODULES, "__main__"],
    # Numba uses our cache folder only for a function whose source file it can find.
    module_collection_mode={"core.spectra.arpls_loops": "py"},
)
modules = PYZ(analysis.pure)
# This hook gives Matplotlib an empty folder, so that it would list every font at every start.
scripts = [entry for entry in analysis.scripts if entry[0] != "pyi_rth_mplconfig"]
files = [entry for entry in analysis.binaries + analysis.datas if trimming.is_needed(entry[0])]


def windows_details():
    """What Explorer, "Open with" and the Task Manager call the program."""
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*map(int, __version__.split(".")[:3]), 0)
    texts = dict(FileDescription="Raman Review", ProductName="Raman Review", ProductVersion=__version__)
    table = info.StringTable("040904B0", [info.StringStruct(*text) for text in texts.items()])
    english = info.VarFileInfo([info.VarStruct("Translation", [0x409, 0x4B0])])
    return info.VSVersionInfo(
        info.FixedFileInfo(numbers, numbers), [info.StringFileInfo([table]), english]
    )


def draw_windows_pictures():
    """The icon, and the panel beside the installer's first and last page, at twice its size."""
    icon, panel = Image.open(ICON).convert("RGBA"), Image.new("RGB", (328, 628), "white")
    icon.save(WORK / "raman-review.ico")
    panel.paste(icon, (48, 48), icon)
    panel.save(WORK / "welcome.bmp")


options = {"icon": ICON}
if sys.platform == "win32":
    draw_windows_pictures()
    scripts.insert(-1, ("under_wine", str(HERE / "under_wine.py"), "PYSOURCE"))
    options = {"icon": str(WORK / "raman-review.ico"), "version": windows_details()}
    for name in trimming.CPP_RUNTIME:
        files.append((f"{name}.dll", str(Path(sys.base_prefix, f"{name}.dll")), "BINARY"))


def program(name, console):
    return EXE(modules, scripts, exclude_binaries=True, name=name, console=console, **options)


# Elsewhere than on Linux, a program either prints to a terminal or starts without one.
programs = [program("raman-review", console=True)]
if sys.platform != "linux":
    programs.append(program("Raman Review", console=False))
folder = COLLECT(*programs, files, name="raman-review")

# The installer's notices are gathered from this list.
sources = {str(source) for _, source, _ in [*analysis.pure, *scripts, *files]}
(WORK / "sources.txt").write_text("\n".join(sorted(sources)), "utf-8")

shutil.copy(ROOT / "LICENSE", folder.name)
if sys.platform == "linux":
    for name in ("raman-review.desktop", "raman-review.png"):
        shutil.copy(HERE / name, folder.name)
elif sys.platform == "darwin":
    BUNDLE(programs[1], files, name="Raman Review.app", icon=ICON)
