"""What can be done to a map, each with its question."""

from functools import partial

from PyQt6.QtWidgets import QLineEdit, QWidget

from core.actions import maps
from core.actions.disclosing import map_ids
from core.errors import UserError
from core.results.map_results import MapResult
from core.results.margin_cautions import late_margin_caution, new_patient_caution
from core.study.on_slides import slides_for
from core.study.records import MARGINS, MeasurementDetails, SlideRecord
from gui import unblinding
from gui.dialogs.details import patient_options, removal_in_words
from gui.dialogs.form import FormDialog
from gui.jobs import wait_for
from gui.maps.aligning import AlignDialog
from gui.messages import ask, ask_where_to_save, run_dialog, tell
from gui.session import Session
from gui.widgets import choice, select


def align(parent: QWidget, session: Session, result: MapResult, slide: SlideRecord | None) -> None:
    if not slides_for(session.snapshot, result.record):
        raise UserError("This patient has no slide yet. Import it, and then align the map with it.")
    slide = slide or (result.on_slide.slide if result.on_slide else None)
    run_dialog(AlignDialog(parent, session, result, slide))


def unalign(parent: QWidget, session: Session, result: MapResult) -> None:
    question = (
        f"Take {result.title} off its slide? To put it back, you would have to align it anew."
    )
    ask(parent, question, "Take it off")
    session.do(maps.unalign_map, result.key)


def edit_details(parent: QWidget, session: Session, result: MapResult) -> None:
    was = result.record.details
    name, specimen = QLineEdit(was.label), QLineEdit(was.specimen)
    patient = choice("Patient", patient_options(session, "None"))
    select(patient, was.patient)
    margin = choice("Margin", [(face, face) for face in ("", *MARGINS)])
    margin.setEditable(True)
    margin.setCurrentText(was.margin)

    def apply() -> None:
        details = MeasurementDetails(
            name.text(), patient.currentData(), specimen.text(), margin.currentText()
        )
        caution = new_patient_caution(session.snapshot, result.record, details.patient)
        if question := caution or late_margin_caution([(result.record, details)]):
            ask(parent, question, "Change it")
        session.do(maps.edit_map, result.key, details)

    fields: dict[str, QWidget] = {"Name": name, "Patient": patient, "Specimen": specimen}
    intro = "A map that is given to another patient leaves this patient's slide."
    FormDialog(parent, "Map details", intro, fields | {"Margin": margin}, apply).run()


def remove(parent: QWidget, session: Session, result: MapResult) -> None:
    question = f"Remove {result.title} from the study? {removal_in_words(result.record)}"
    ask(parent, question, "Remove")
    session.do(maps.remove_map, result.key)


def make_target(parent: QWidget, session: Session, result: MapResult, point: int) -> str:
    """Make a target of a map's point, asking first if that unblinds. Return its id."""
    if not session.view.may_see(result.record):
        question = (
            "A target that you choose from a map is not blind for you, and neither is what you "
            "outline or align for this patient afterward. This cannot be undone."
        )
        ask(parent, question, "Make the target")
    key = session.do(maps.make_target, result.key, point)
    session.passed_no_return.emit()
    return session.snapshot.targets[key].label


def export_points(parent: QWidget, session: Session) -> str:
    """Export the points of every map, and return the file's name."""
    from core.report.map_export import export_maps

    stem = f"{session.view.name} maps"
    path = ask_where_to_save(parent, "Export the maps' points", stem, {".csv": "CSV"})
    if session.view.has_hidden_results:
        unblinding.show_all(parent, session, "An export", map_ids(session.snapshot.maps))
    work = partial(export_maps, session.study, session.view.results, path, replace=True)
    if remarks := wait_for(parent, "Exporting", work):
        tell(parent, "\n".join(remarks))
    return path.name
