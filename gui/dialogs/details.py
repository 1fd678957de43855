"""Editing a target's details, and the study's settings."""

from dataclasses import replace

from PyQt6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget

from core.actions import removal, targets
from core.actions.settings import change_settings
from core.blinding.disclosures import first_disclosure
from core.blinding.grades import has_to_grade
from core.results.cohorts import Cohorts
from core.results.margin_cautions import new_patient_caution
from core.review.worklist import Row
from core.study.on_slides import may_lie_on
from core.study.records import Measurement, TargetDetails
from core.words import natural
from gui.dialogs.form import FormDialog, number_field, number_in
from gui.messages import ask
from gui.session import Session
from gui.widgets import choice, select

_REGIONS = [("Not noted", ""), ("Tumor", "T"), ("Boundary", "B"), ("Healthy", "H")]


_STRAYS = (
    "This target lies on another patient's slide. It will lose its position, and once it is placed "
    "on this patient's slide it needs a new grade."
)


def patient_options(session: Session, nobody: str) -> list[tuple[str, int | None]]:
    patients = sorted(session.snapshot.patients.items(), key=lambda item: natural(item[1]))
    return [(nobody, None), *((name, key) for key, name in patients)]


def edit_target(parent: QWidget, session: Session, target: Row | None) -> None:
    """Ask for a target's details and save them. Without a target, add one."""
    was = target.target.details if target else TargetDetails("")
    name, region = QLineEdit(was.label), choice("Region", _REGIONS)
    patient = choice("Patient", patient_options(session, "None"))
    select(patient, was.patient)
    select(region, was.region)
    x, y = map(number_field, was.stage_mm or (None, None))
    shown = x.text(), y.text()

    def apply() -> None:
        stage_mm = None
        if (x.text(), y.text()) == shown:
            stage_mm = was.stage_mm
        elif x.text().strip() or y.text().strip():
            stage_mm = number_in(x, "Stage x"), number_in(y, "Stage y")
        details = replace(
            was,
            label=name.text(),
            patient=patient.currentData(),
            region=region.currentData(),
            stage_mm=stage_mm,
        )
        if target:
            strays = target.slide and not may_lie_on(target.slide, details.patient)
            caution = new_patient_caution(session.snapshot, target.target, details.patient)
            if question := "\n\n".join(filter(None, [_STRAYS if strays else "", caution])):
                ask(parent, question, "Change the patient")
        session.do(targets.save_target, target.key if target else None, details)

    fields: dict[str, QWidget] = {"Id": name, "Patient": patient, "Naked-eye call": region}
    if was.region and target and has_to_grade(session.reader, target.target, target.grades):
        del fields["Naked-eye call"]  # it would sway a blind grade
    fields |= {"Stage x (mm)": x, "Stage y (mm)": y}
    intro = (
        "Its grades and its history stay with it."
        if target
        else "Import its spectrum later, under the same id."
    )
    FormDialog(parent, "Target details" if target else "Add a target", intro, fields, apply).run()


def remove_target(parent: QWidget, session: Session, target: Row) -> None:
    question = (
        f"Remove target {target.target.label} from the study? {removal_in_words(target.target)} To "
        "keep it but leave it out of training, exclude it in Review."
    )
    ask(parent, question, "Remove")
    session.do(removal.remove_target, target.key)


def edit_settings(parent: QWidget, session: Session) -> None:
    was = session.snapshot.settings
    field, spot = number_field(was.field_um), number_field(was.spot_um)
    spectrum = QCheckBox("Show the spectrum while grading")
    spectrum.setChecked(was.spectrum_while_grading)
    validating = QCheckBox("Also for validation patients")
    validating.setChecked(was.spectrum_while_validating)
    validating.setEnabled(spectrum.isChecked())
    spectrum.toggled.connect(validating.setEnabled)
    tissue = QCheckBox("Record the tissue type under each spot")
    tissue.setChecked(session.snapshot.uses_tissue)
    tissue.setEnabled(not session.snapshot.has_tissue)
    types = QPlainTextEdit("\n".join(was.tissue_types))
    types.setEnabled(tissue.isChecked())
    types.setTabChangesFocus(True)
    tissue.toggled.connect(types.setEnabled)

    def apply() -> None:
        changed = replace(
            was,
            field_um=number_in(field, "The field's side"),
            spot_um=number_in(spot, "The spot's width"),
            spectrum_while_grading=spectrum.isChecked(),
            spectrum_while_validating=validating.isChecked(),
            asks_tissue=tissue.isChecked(),
            tissue_types=tuple(filter(str.strip, types.toPlainText().splitlines())),
        )
        session.do(change_settings, changed)

    intro = (
        "These hold for every reader. If the field's size changes, each field asks for a new grade."
    )
    fields: dict[str, QWidget] = {
        "Field side (µm)": field,
        "Laser spot width (µm)": spot,
        "": spectrum,
        "  ": validating,
        " ": tissue,
        "Tissue types, a line each": types,
    }
    if not Cohorts.of(session.snapshot, session.view.run).is_validating:
        del fields["  "]
    FormDialog(parent, "Study settings", intro, fields, apply).run()


def removal_in_words(measurement: Measurement) -> str:
    if first_disclosure(measurement):
        return (
            "Its result has been seen, so it stays in the accuracy and in its case's report. "
            "Study > Restore brings it back."
        )
    return "It then counts no more, until you restore it with Study > Restore."
