"""Runs as the Windows app starts, and does nothing on Windows itself.

Qt asks for the desktop's accent color in a way that Wine 8 lacks, and aborts.
"""

import ctypes
import sys

if sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version"):
    from PyQt6.QtGui import QGuiApplication

    QGuiApplication.setDesktopSettingsAware(False)
