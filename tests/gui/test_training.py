from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from core.actions import histology, removal
from core.study.store import Study
from gui.dialogs.form import FormDialog
from tests.gui.driver import click_button
from tests.simulated import build_study


def test_a_model_is_named_and_its_threshold_set_from_a_sensitivity(user, trained_path):
    def fill_in(form):
        assert not form.name.isVisible() and "48 targets" in form.plan.text()
        click_button(form, form.more.button.text())
        form.name.selectAll()
        QTest.keyClicks(form.name, "Margins, spring")
        assert "% specificity" in form.threshold.cost.text()
        QTest.keyClick(form.headline, Qt.Key.Key_Down)
        QTest.keyClick(form.threshold.rule, Qt.Key.Key_Down)
        form.threshold.percent.selectAll()
        QTest.keyClicks(form.threshold.percent, "9")
        assert "from 50 to 100" in form.threshold.cost.text()
        QTest.keyClicks(form.threshold.percent, "0")
        assert "specificity; a probability of 0.5" in form.threshold.cost.text()
        QTest.keyClick(form, Qt.Key.Key_Return)

    user.open(trained_path)
    user.expect(FormDialog, fill_in)
    user.press("Ctrl+T")
    user.settle()
    model = user.results.model
    assert model.name == "Margins, spring" and model.settings.headline == "papers"
    assert model.settings.wanted_sensitivity == 0.9 and model.threshold != 0.5


def train(user, answer):
    user.expect(FormDialog, answer)
    user.press("Ctrl+T")
    user.settle()
    user.settle()


def test_too_few_grades_are_named_before_anything_is_typed(user, tmp_path):
    def look(form):
        assert "has 0 at 0% and 0 at 100%" in form.plan.text() and not form.train.isEnabled()
        assert not form.by_spectrum.isVisible()
        QTest.keyClick(form.labels, Qt.Key.Key_Down)
        assert "two clusters in the spectra of 48 targets" in form.plan.text()
        assert form.train.isEnabled()
        form.reject()

    user.open(build_study(tmp_path, graded=False))
    train(user, look)
    assert not user.session.snapshot.runs


def test_too_few_patients_are_offered_the_optimistic_way(user, trained_path):
    def choose_it(form):
        assert "this study has them from 2" in form.plan.text() and not form.train.isEnabled()
        click_button(form, form.by_spectrum.text())
        assert "optimistic" in form.plan.text() and form.train.isEnabled()
        assert form.more.title == "Settings, changed from the defaults"
        form.reject()

    with Study(trained_path) as study:
        for patient in (3, 4):
            removal.remove_patient(study, "AB", patient)
    user.open(trained_path)
    train(user, choose_it)


def test_what_was_typed_outlasts_a_mistake_and_a_failed_training(user, trained_path):
    def leave_out_everything(form):
        form.name.setText("Mine")
        form.excluded.setText("ink")
        click_button(form, "Train")
        assert "Give the excluded ranges" in form.problem.text() and form.more.is_open
        form.excluded.setText("600-3000")
        form.by_variance.setChecked(True)
        user.expect_message("leave almost nothing")
        click_button(form, "Train")

    def find_it_again(form):
        assert (form.name.text(), form.excluded.text()) == ("Mine", "600-3000")
        assert form.more.title == "Settings, changed from the defaults"
        form.reject()

    user.open(trained_path)
    train(user, leave_out_everything)
    train(user, find_it_again)
    assert len(user.session.snapshot.runs) == 1


def test_a_sensitivity_by_margin_is_offered_once_there_is_histology(user, trained_path):
    def find_two_ways(form):
        assert form.threshold.rule.count() == 2
        form.reject()

    def choose_margins(form):
        form.threshold.rule.setCurrentIndex(2)
        form._read()
        chosen = form.chosen.settings
        assert chosen.sensitivity_by_margin and chosen.wanted_sensitivity == 0.95
        form.reject()

    user.open(trained_path)
    train(user, find_two_ways)
    user.session.do(histology.state_histology, 1, "", "medial", "positive")
    train(user, choose_margins)
