"""Standing notices, which a page keeps in the status bar. A banner is for what needs action now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QWidget

from core.words import count
from gui.messages import ask, tell
from gui.widgets import ElidedLabel, Offer, button, row, set_role, tooltip

_MOST_NOTICES = 4
_WARNING_PX = 400


@dataclass(frozen=True)
class Notice:
    """A few words that lead somewhere when they are clicked."""

    text: str
    then: Callable[[], object]
    is_warning: bool = False
    tooltip: str = ""


def warnings_notice(parent: QWidget, warnings: Sequence[str], *offers: Offer) -> list[Notice]:
    """Return one notice, if there are warnings, that begins with the first and opens them all."""

    def show_all() -> None:
        text = "\n\n".join(warnings)
        if offers:
            offers[ask(parent, text, *(words for words, _ in offers))][1]()
        else:
            tell(parent, text, warning=True)

    if not warnings:
        return []
    several = f"{count(len(warnings), 'caution')}: " if len(warnings) > 1 else ""
    return [Notice(f"⚠ {several}{warnings[0]}", show_all, True, "\n".join(warnings))]


class StatusLine(QWidget):
    """A page's part of the status bar: its progress or a hint, and then its notices."""

    def __init__(self) -> None:
        super().__init__()
        self.words = ElidedLabel(role="faint")
        self.notices: Sequence[Notice] = ()
        self._buttons = [button("", partial(self._follow, n), "link") for n in range(_MOST_NOTICES)]
        self.setLayout(row(self.words, *self._buttons, spacing=20))
        for notice_button in self._buttons:
            notice_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.say("")

    def say(self, text: str, *notices: Notice) -> None:
        self.notices = notices
        self.words.setText(text)
        self.words.setVisible(bool(text))
        for notice_button, notice in zip(self._buttons, notices, strict=False):
            short = self.fontMetrics().elidedText(
                notice.text, Qt.TextElideMode.ElideRight, _WARNING_PX
            )
            notice_button.setText(short.replace("&", "&&"))
            notice_button.setToolTip(tooltip(*notice.tooltip.splitlines()))
            set_role(notice_button, "warning" if notice.is_warning else "link")
        for index, notice_button in enumerate(self._buttons):
            notice_button.setVisible(index < len(notices))

    def _follow(self, index: int) -> None:
        self.notices[index].then()
