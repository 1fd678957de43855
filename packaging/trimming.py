"""What the standalone app leaves out, because the program never loads it."""

from fnmatch import fnmatchcase
from pathlib import PurePath

_UNUSED_CODECS = (
    *("avif", "heif", "exr", "ultrahdr", "apng", "spng", "gif", "mozjpeg", "jpegli", "jpegxs"),
    *("blosc", "blosc2", "brotli", "openzl", "pcodec", "sperr", "sz3", "zfp", "lzham", "wavpack"),
)
"""Of imagecodecs, which loads each on first use. No TIFF or DICOM reader of ours asks for these."""

UNUSED_MODULES = (
    *("tkinter", "pytest", "hypothesis", "mypy", "setuptools", "pkg_resources", "pydoc_data"),
    *("PIL.AvifImagePlugin", "PIL._avif", "PIL.ImageTk", "PIL._imagingtk", "PIL.ImageQt"),
    *(f"PyQt6.Qt{name}" for name in ("DBus", "Network", "OpenGL", "OpenGLWidgets", "Test")),
    *("numba.np.ufunc.tbbpool", "numba.np.ufunc.omppool"),
    *(f"imagecodecs._{codec}" for codec in _UNUSED_CODECS),
)

_UNUSED_FILES = (
    "PyQt6/Qt6/translations/*",
    "PyQt6/Qt6/plugins/generic/*",
    "PyQt6/Qt6/plugins/imageformats/*",
    "PyQt6/Qt6/plugins/styles/*",
    "*Qt6Network.*",
    "*Qt6Pdf.*",
    "*/opengl32sw.dll",
    "matplotlib/mpl-data/sample_data/*",
    "pydicom/data/charset_files/*",
    "qtawesome/fonts/*",
    "sklearn/datasets/*",
    "*/tests/*",
    *(f"*.{source}" for source in ("c", "cpp", "h", "lib", "pxd", "pxi", "pyi", "pyx", "tp")),
    # Windows 10 has these, and ignores a program's own.
    "api-ms-win-*.dll",
    "ucrtbase.dll",
)
_KEPT_FILES = (
    "PyQt6/Qt6/plugins/imageformats/*qjpeg.*",  # specimen photos, maps' photos and a saved view
    "PyQt6/Qt6/plugins/imageformats/*qsvg.*",
    "qtawesome/fonts/remixicon*",
)

CPP_RUNTIME = ("msvcp140", "msvcp140_1", "msvcp140_2", "vcruntime140", "vcruntime140_1")
"""Several libraries bring their own copy. Windows uses the first that is loaded for all, and an old
one crashes code that was built for a newer one. So the app has one copy, which is Python's."""


def is_needed(destination: str) -> bool:
    """Return whether to keep a file, given its path inside the app."""
    path = PurePath(destination)

    def matches(patterns: tuple[str, ...]) -> bool:
        return any(fnmatchcase(path.as_posix(), pattern) for pattern in patterns)

    is_runtime = path.stem.lower() in CPP_RUNTIME
    return not is_runtime and (matches(_KEPT_FILES) or not matches(_UNUSED_FILES))
