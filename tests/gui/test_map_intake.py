"""A map coming into the window's study."""

from core.results.reading import read_results
from gui.dialogs.import_files import ROLE
from gui.dialogs.importing import ImportDialog
from tests.acts import see_maps, unblind
from tests.gui.driver import click_button, wait_until
from tests.gui.test_import_dialog import settle, shown
from tests.simulated_maps import map_table


def test_a_grid_is_proposed_as_a_map_then_scored_and_kept_from_its_reader(
    user, trained_path, tmp_path
):
    def use(dialog):
        settle()
        assert list(shown(dialog, ROLE).values()) == ["map"]
        assert dialog.summary.text() == "Will add 1 map."
        click_button(dialog, "Import")

    user.open(trained_path)
    view = user.window.view
    user.expect(ImportDialog, use)
    view.commands.import_files([map_table(tmp_path / "deep.csv", "P1")])
    user.settle()
    session = view.session
    wait_until(lambda: read_results(session.study).maps[1].scores)
    session.do(unblind, list(read_results(session.study).rows))
    assert len(session.view.results.rows) == len(read_results(session.study).rows)
    assert not session.view.results.maps
    session.do(see_maps, [1], "a look")
    assert session.view.results.maps[1].scores and not session.view.results.omitted


def test_patients_turns_to_a_new_patient_who_has_only_a_map(user, trained_path, tmp_path):
    def accept(dialog):
        settle()
        click_button(dialog, "Import")

    user.open(trained_path)
    user.press("Ctrl+4")
    assert user.page.current.listed.label == "P1"
    user.expect(ImportDialog, accept)
    user.window.view.commands.import_files([map_table(tmp_path / "deep.csv", "P9")])
    user.settle()
    assert user.page.current.listed.label == "P9"
