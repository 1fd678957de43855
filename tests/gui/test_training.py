from PyQt6.QtCore import Qt
from PyQt6.QtTest import QTest

from gui.dialogs.form import FormDialog


def test_a_model_is_named_and_its_threshold_set_from_a_sensitivity(user, trained_path):
    def fill_in(form):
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
