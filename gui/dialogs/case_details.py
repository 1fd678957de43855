"""The small forms of a case: the patient's details, a shave, and one more margin."""

from PyQt6.QtWidgets import QComboBox, QLineEdit, QWidget

from core.actions import histology, patient_details
from core.errors import UserError
from core.results.cases.case import Case
from core.results.cases.lines import Line
from core.study.margin_records import DETAIL_TITLES, Histology, PatientDetails
from core.words import capitalized
from gui.dialogs.form import FormDialog
from gui.dialogs.margins import editable_choice
from gui.messages import ask
from gui.session import Session
from gui.widgets import choice

_USUAL = {"side": patient_details.SIDES, "neoadjuvant": ("no", "yes")}


def edit_details(parent: QWidget, session: Session, case: Case) -> None:
    boxes: dict[str, QComboBox] = {}
    for name, title in DETAIL_TITLES.items():
        in_use = sorted({getattr(known, name) for known in case.snapshot.patient_details.values()})
        boxes[name] = editable_choice(title, [*_USUAL.get(name, ()), *in_use])
        boxes[name].setCurrentText(getattr(case.details, name))

    def apply() -> None:
        details = PatientDetails(**{name: box.currentText() for name, box in boxes.items()})
        session.do(patient_details.set_patient_details, case.patient or 0, details)

    intro = "Each is optional. Enter no name and no date of birth."
    fields = {DETAIL_TITLES[name]: box for name, box in boxes.items()}
    FormDialog(parent, f"Details of {case.label}", intro, fields, apply).run()


def _specimens(case: Case) -> list[str]:
    named = [part.details.specimen for part in case.measurements]
    return list(dict.fromkeys([*(line.margin.specimen for line in case.lines), *named]))


def declare_shave(parent: QWidget, session: Session, case: Case, chosen: Line | None) -> None:
    lines = case.listed(every_face=True)
    replaced = choice("It replaces", ((capitalized(line.title), line) for line in lines))
    sites = [line.margin.site for line in lines]
    replaced.setCurrentIndex(sites.index(chosen.margin.site) if chosen else 0)
    shave = editable_choice("The shave", _specimens(case))
    suggested = [""]

    def suggest_name() -> None:
        if shave.currentText() == suggested[0] and (line := replaced.currentData()):
            again = "second " if line.margin.replaces else ""
            suggested[0] = f"{again}{line.margin.name} shave"
            shave.setCurrentText(suggested[0])

    def apply() -> None:
        if (line := replaced.currentData()) is None:
            raise UserError("This case has no margin to replace.")
        names = shave.currentText(), line.margin.specimen, line.margin.name
        session.do(histology.declare_shave, case.patient or 0, *names)

    replaced.currentIndexChanged.connect(suggest_name)
    suggest_name()
    intro = (
        "A shave is more tissue taken from one margin, and its new surface is the final margin "
        "there. Name it, or choose it if it is already one of this patient's specimens."
    )
    fields = {"It replaces": replaced, "The shave": shave}
    FormDialog(parent, "Declare a shave", intro, fields, apply).run()


def take_back_shave(parent: QWidget, session: Session, case: Case, specimen: str) -> None:
    question = f'Make "{specimen}" an ordinary specimen, which replaces no margin?'
    ask(parent, question, "It is no shave")
    session.do(histology.take_back_shave, case.patient or 0, specimen)


def add_margin(parent: QWidget, session: Session, case: Case) -> None:
    margin, specimen = QLineEdit(), editable_choice("Specimen", _specimens(case))
    specimen.setCurrentText(next(iter(_specimens(case)), ""))
    kind = choice("Histology", [("", None), *((capitalized(k.value), k.value) for k in Histology)])

    def apply() -> None:
        if not kind.currentData():
            raise UserError("Choose its histology.")
        names = specimen.currentText(), margin.text()
        session.do(histology.state_histology, case.patient or 0, *names, kind.currentData())

    intro = "State the histology of a margin that is not listed, such as the skin or the nipple."
    fields = {"Margin": margin, "Specimen": specimen, "Histology": kind}
    FormDialog(parent, "Another margin", intro, fields, apply).run()
