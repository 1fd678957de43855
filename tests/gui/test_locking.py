"""Locking and unlocking in the window."""

from gui.dialogs.form import FormDialog
from tests.gui.driver import click_button


def test_the_model_is_locked_after_a_question_and_unlocked_only_with_a_reason(user, trained_path):
    user.open(trained_path)
    user.expect_message("validation cohort", "Cancel")
    user.choose("Lock the model…")
    assert not user.session.snapshot.locks
    user.expect_message("validation cohort", "Lock")
    user.choose("Lock the model…")
    assert user.session.snapshot.lock

    def give_reason(dialog):
        click_button(dialog, "Unlock")
        assert "Say why" in dialog.problem.text()
        dialog.fields["Reason"].setText("A new probe")
        click_button(dialog, "Unlock")

    user.expect(FormDialog, give_reason)
    user.choose("Unlock the model…")
    (lock,) = user.session.snapshot.locks
    assert lock.unlocked and lock.reason == "A new probe"
