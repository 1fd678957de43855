"""Checks that Qt can start. Where it cannot, it aborts the process with no useful message."""

import ctypes
import os
import sys
from pathlib import Path

from core.errors import UserError

DEBIAN_PACKAGES = (
    "libegl1 libgl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0 libxcb-xkb1"
)
_NO_DISPLAY = (
    "Start Raman Review from a desktop, or over ssh -X. The commands import, train, score, "
    "summary, export, report, inspect and demo --no-window need no display."
)


def _missing_library(error: Exception) -> UserError:
    return UserError(
        f"A system library that the window needs is missing ({error}). On Debian or Ubuntu, run:\n"
        f"  sudo apt-get install {DEBIAN_PACKAGES}"
    )


def check_display() -> None:
    if not sys.platform.startswith("linux"):
        return
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    wants_x11 = platform == "xcb" or not (platform or os.environ.get("WAYLAND_DISPLAY"))
    if wants_x11 and not os.environ.get("DISPLAY"):
        raise UserError(f"There is no display to open a window on. {_NO_DISPLAY}")
    try:
        from PyQt6 import QtCore, QtWidgets  # noqa: F401

        if wants_x11:
            plugins = QtCore.QLibraryInfo.path(QtCore.QLibraryInfo.LibraryPath.PluginsPath)
            _check_server(ctypes.CDLL(str(Path(plugins) / "platforms" / "libqxcb.so")))
    except (ImportError, OSError) as error:
        raise _missing_library(error) from error


_open_connections: list[ctypes.c_void_p] = []


def _check_server(xcb: ctypes.CDLL) -> None:
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    if xcb.xcb_connection_has_error(connection):
        raise UserError(f"The display {os.environ['DISPLAY']} does not answer. {_NO_DISPLAY}")
    # Left open: an X server resets when its last client leaves, and would turn Qt away meanwhile.
    _open_connections.append(connection)
