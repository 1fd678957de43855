"""Asking who is measured next."""

from dataclasses import replace
from pathlib import Path

from PyQt6.QtWidgets import QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from core.errors import UserError
from core.importing.entries import Options
from core.importing.watching.folder import list_folder
from core.importing.watching.starting import checked_patient
from core.importing.watching.watcher import Watcher
from core.limits import LASER_RANGE_NM
from core.spectra.readers.conversion import Conversion
from gui import preferences
from gui.dialogs.calibration_choice import CalibrationChoice
from gui.dialogs.form import FormDialog, number_in
from gui.expander import Expander
from gui.jobs import wait_for
from gui.messages import ask_folder
from gui.session import Session
from gui.widgets import boxed, button, row

START = "Start measuring"


def cost_in_words(session: Session) -> str:
    return (
        f"{session.reader_name}, you will see this patient's results as they come. So you cannot "
        "grade this patient blind: somebody else must give the grades and the margins' histology "
        "that count toward accuracy."
    )


def left_open(last: Watcher | None) -> str:
    """Return a paragraph on what the last patient still lacks, or ""."""
    if not (last and last.board.still_open):
        return ""
    lead = f"{last.patient} has margins without an answer. Cancel goes back to them."
    return f"{lead}\n{last.board.still_open}\n\n"


class PatientForm(FormDialog):
    """Asks for the id alone. It starts empty: the last patient must not get the next's spectra."""

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        title: str,
        more: dict[str, QWidget] | None = None,
        last: Watcher | None = None,
    ) -> None:
        self._session = session
        self.patient = QLineEdit()
        self.patient.setPlaceholderText("The study's id, never a name")
        self.options = Options()
        fields = {"Patient": self.patient, **(more or {})}
        super().__init__(
            parent, title, left_open(last) + cost_in_words(session), fields, self._check
        )
        if start := self.buttons.button(QDialogButtonBox.StandardButton.Ok):
            start.setText(START)
        self.patient.setFocus()

    def _check(self) -> None:
        if not (patient := checked_patient(self.patient.text(), self._session.snapshot)):
            raise UserError("Give the patient's id.")
        self.options = Options(patient=patient)


class WatchForm(PatientForm):
    """Asks for the first patient, with the folder as it was last time."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        self.folder, self.laser = QLineEdit(preferences.text("watched")), QLineEdit()
        self.folder.setPlaceholderText("Where the instrument saves its spectra")
        self.laser.setPlaceholderText("Only for files in nm that do not record it")
        self.calibration = CalibrationChoice()
        rarely = QFormLayout()
        rarely.setContentsMargins(0, 0, 0, 0)
        rarely.addRow("Laser, nm", self.laser)
        rarely.addRow("Calibration", self.calibration)
        fold = Expander("Laser and calibration", boxed(rarely))
        folder = boxed(row((self.folder, 1), button("Choose…", self._choose)))
        super().__init__(parent, session, "Measure a patient", {"Folder": folder, "": fold})
        fold.toggled.connect(self.adjustSize)
        self.setMinimumWidth(560)

    @property
    def path(self) -> Path:
        return Path(self.folder.text().strip(' "'))

    def _choose(self) -> None:
        self.folder.setText(str(ask_folder(self, "The instrument's folder")))
        self.patient.setFocus()

    def _check(self) -> None:
        super()._check()
        if not self.folder.text().strip():
            raise UserError("Choose the folder in which the instrument saves its spectra.")
        has_laser = self.laser.text().strip()
        laser_nm = number_in(self.laser, "The laser", *LASER_RANGE_NM) if has_laser else None
        conversion = Conversion(laser_nm, self.calibration.calibration)
        self.options = replace(self.options, conversion=conversion)
        path = self.path
        wait_for(self, "Looking in the folder", lambda _: list_folder(path))
