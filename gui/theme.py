"""Light and dark looks."""

from importlib.resources import files
from pathlib import Path
from string import Template

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette
from PyQt6.QtWidgets import QApplication

from core.report import fonts
from gui.tokens import COLORS, ICON_GRAY, TYPE_PX

THEMES = ("System", "Light", "Dark")
_Role = QPalette.ColorRole
_TEXT_ROLES = (_Role.Text, _Role.WindowText, _Role.ButtonText)
_PALETTE = {
    "card": [_Role.Base, _Role.AlternateBase, _Role.ToolTipBase],
    "text": [*_TEXT_ROLES, _Role.ToolTipText, _Role.HighlightedText],
    "faint": [_Role.PlaceholderText],
    "accent": [_Role.Link, _Role.Accent],
    "selected": [_Role.Highlight],
}


def icon() -> QIcon:
    return QIcon(str(files("resources").joinpath("icon.svg")))


def is_dark() -> bool:
    return QApplication.palette().window().color().lightness() < 128


def color(token: str) -> QColor:
    """Return one of `tokens.COLORS` in the present theme. Ask each time that you paint."""
    return QColor(COLORS[token][is_dark()])


def apply_theme(name: str) -> None:
    app, hints = QApplication.instance(), QApplication.styleHints()
    assert isinstance(app, QApplication) and hints
    dark = name == "Dark" or (name == "System" and hints.colorScheme() == Qt.ColorScheme.Dark)
    colors = {token: pair[dark] for token, pair in COLORS.items()}
    sizes = {f"{token}_px": f"{size}px" for token, size in TYPE_PX.items()}
    folder = Path(str(files("resources")))
    template = Template((folder / "style.qss").read_text("utf-8"))
    sheet = template.substitute(colors | sizes, gray=ICON_GRAY, folder=folder.as_posix())
    if sheet != app.styleSheet():
        app.setStyle("Fusion")
        _set_font(app)
        app.setPalette(_palette(colors))
        app.setStyleSheet(sheet)


def _set_font(app: QApplication) -> None:
    if fonts.FAMILY not in QFontDatabase.families():
        for path in fonts.bundled_files():
            QFontDatabase.addApplicationFont(str(path))
    font, screen = QFont(fonts.FAMILY), app.primaryScreen()
    assert screen
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setPointSizeF(TYPE_PX["body"] * 72 / screen.logicalDotsPerInch())
    app.setFont(font)


def _palette(colors: dict[str, str]) -> QPalette:
    palette = QPalette(QColor(colors["card"]), QColor(colors["window"]))
    for token, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, QColor(colors[token]))
    for role in _TEXT_ROLES:
        palette.setColor(QPalette.ColorGroup.Disabled, role, QColor(ICON_GRAY))
    return palette
