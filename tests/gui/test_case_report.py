"""Signing a case and saving its report, while other patients stay blind."""

import re

from PyQt6.QtTest import QTest

from core.actions import grading
from core.report.pdf import pictures
from core.results.reading import read_results
from core.slides.identity import open_slide
from core.study.store import Study
from gui.dialogs.form import FormDialog
from gui.dialogs.report import ReportDialog
from tests.core.report.test_case_report import everything_in, picture_sizes
from tests.gui.driver import click_button, wait_until
from tests.gui.test_blinding import unblinded


def saved(user, path, version=None):
    def save(dialog):
        wait_until(dialog.save.isEnabled)
        if version:
            dialog.version.setCurrentIndex(dialog.version.findData(version))
            dialog.version.activated.emit(0)
        wait_until(dialog.save.isEnabled)
        user.expect_file(path)
        click_button(dialog, "Save PDF…")

    user.expect(ReportDialog, save)
    click_button(user.page.panel, "PDF…")
    return path.read_bytes()


def test_a_finished_patient_is_signed_and_printed_with_nothing_of_the_others(
    user, trained_path, tmp_path, monkeypatch
):
    opened = []
    monkeypatch.setattr(pictures, "open_slide", lambda s: opened.append(s.key) or open_slide(s))
    with Study(trained_path) as study:
        for key, row in list(read_results(study).rows.items())[:12]:
            grading.grade(study, "CD", key, row.grades.reference)
        grading.grade(study, "CD", 13, 50)  # unlike AB's, which a caution would give away
    user.open(trained_path, "CD")
    user.open_case("P1")
    click_button(user.page, "Show the results…")
    panel = user.page.panel
    panel.comment.setFocus()
    user.type("Seen with the surgeon")
    user.expect_message("Sign this report as CD?", "Sign")
    click_button(panel, "Sign…")
    assert panel.status.text().startswith("Signed by CD") and panel.sign.text() == "Amend…"

    pdf, session = saved(user, tmp_path / "signed.pdf"), user.session
    text = everything_in(pdf)
    assert pdf == session.study.signed_report(session.snapshot.signatures[1])
    assert panel.status.text() in text and "Seen with the surgeon" in text
    assert unblinded(user) == list(range(1, 13)) and read_results(session.study).out_of_date
    assert set(re.findall(r"\bT(\d+)", text)) == set(map(str, range(1, 13)))
    assert not re.search(r"\bP[234]\b|Slide [234]|out of date", text)
    assert len(picture_sizes(pdf)) == 1 and opened == [1]

    panel.comment.setFocus()
    user.expect_message("will need an amendment", "Change the case")
    user.type(" again")
    assert "Draft: changed since" in everything_in(saved(user, tmp_path / "now.pdf"))

    def amend(form):
        assert "Comment was" in form.fields["What changed"].toPlainText()
        click_button(form, "Sign")
        assert "Say why" in form.problem.text()
        QTest.keyClicks(form.fields["Why"], "A word was missing")
        click_button(form, "Sign")

    user.expect(FormDialog, amend)
    click_button(panel, "Amend…")
    assert panel.status.text().startswith("Amended by CD")
    assert "A word was missing" in everything_in(saved(user, tmp_path / "new.pdf"))
    old = everything_in(saved(user, tmp_path / "old.pdf", version=1))
    assert "SUPERSEDED" in old and "again" not in old
