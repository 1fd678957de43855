"""What the program remembers for this computer's user."""

from pathlib import Path

from PyQt6.QtCore import QSettings

from core.home import home

_RECENT = 8


def stored() -> QSettings:
    return QSettings(str(home() / "preferences.ini"), QSettings.Format.IniFormat)


def text(name: str, default: str = "") -> str:
    return str(stored().value(name, default))


def remember(name: str, value: object) -> None:
    if stored().value(name) != value:  # each write waits for the disk
        stored().setValue(name, value)


def recent_studies() -> list[Path]:
    return [Path(line) for line in text("recent").splitlines()]


def note_opened(path: Path) -> None:
    paths = dict.fromkeys([path, *recent_studies()])
    remember("recent", "\n".join(map(str, list(paths)[:_RECENT])))
