"""Every key in the guide reaches one command, though its button may be folded away."""

from dataclasses import replace

from PyQt6.QtCore import QEvent, QObject

from core.study.store import Study

ON_BOTH = (
    "0 1 2 3 4 X N P T C U + - = F5 F6 F7 F8 F9 F W R V L H S Z ? "
    "Ctrl+D Ctrl+Shift+C Ctrl+G Ctrl+1 Ctrl+2 Ctrl+3 Ctrl+4"
)
ON_REVIEW = "E Return D B K Shift+K I G"


class Catcher(QObject):
    """Notes that a key reached a command, and keeps the command from running."""

    def __init__(self):
        super().__init__()
        self.reached = 0

    def eventFilter(self, watched, event):
        if event.type() != QEvent.Type.Shortcut:
            return False
        self.reached += not event.isAmbiguous()
        return True


def dead_keys(qapp, user, keys):
    user.see_slide()
    qapp.installEventFilter(catcher := Catcher())
    dead = []
    try:
        for key in keys.split():
            catcher.reached = 0
            user.press(key)
            dead += [] if catcher.reached == 1 else [key]
    finally:
        qapp.removeEventFilter(catcher)
    return dead


def test_the_keys_of_grade_and_review(qapp, user, trained_path):
    with Study(trained_path) as study, study.edit("CD") as edit:
        edit.set_settings(replace(study.snapshot.settings, asks_tissue=True))
    user.open(trained_path, "CD")
    assert dead_keys(qapp, user, f"{ON_BOTH} J") == ["J"]
    user.expect_message("still to grade", "Show everything")
    user.press("Ctrl+2")
    assert dead_keys(qapp, user, f"{ON_BOTH} {ON_REVIEW}") == []
