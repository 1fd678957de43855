"""Making a calibration from a standard."""

from pathlib import Path

from PyQt6.QtWidgets import QDialog, QFormLayout, QStackedWidget, QWidget

from core.errors import UserError
from core.progress import Progress
from core.report.calibration import draw_calibration
from core.spectra.calibration.calibrating import Calibrated, calibrate
from core.spectra.calibration.record import Calibration, save_calibration
from core.spectra.calibration.standards import MATERIALS
from gui.jobs import Latest
from gui.messages import ask_file, ask_where_to_save
from gui.panels.plot_canvas import PlotCanvas
from gui.widgets import STRETCH, EmptyState, button, choice, column, label, row


class CalibrateDialog(QDialog):
    """Fits a calibration to a standard. It is accepted once that is in the file `saved`."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Calibrate from a standard")
        self.resize(860, 600)
        self.saved: Path | None = None
        self._standard: Path | None = None
        self._glass: Path | None = None
        self._calibration: Calibration | None = None
        self._fitting = Latest()
        self.finished.connect(self._fitting.drop)

        materials = [(name.capitalize(), name) for name in MATERIALS]
        self.material = choice("Material", materials, self._fit)
        self.material.setMinimumContentsLength(16)
        self._standard_name = label(role="faint")
        self._glass_name = label(role="faint")
        self._no_glass = button("Leave out", lambda: self._set_glass(None))
        self.canvas = PlotCanvas()
        self.message = EmptyState()
        self.verdict = label(role="heading", wrap=True)
        self.save = button("Save…", self._save, "primary")
        self._stack = QStackedWidget()
        self._stack.addWidget(self.message)
        self._stack.addWidget(self.canvas)
        self._lay_out()
        self._set_glass(None)

    def _lay_out(self) -> None:
        standard = button("Choose the standard…", self._choose_standard)
        glass = button("Choose the glass…", self._choose_glass)
        glass.setMinimumWidth(standard.sizeHint().width())
        fields = QFormLayout()
        fields.addRow("Material", row(self.material, STRETCH))
        fields.addRow("Its spectrum", row(standard, self._standard_name, STRETCH))
        fields.addRow("Response", row(glass, self._glass_name, self._no_glass, STRETCH))
        buttons = row(STRETCH, button("Cancel", self.reject), self.save)
        self.setLayout(
            column(fields, (self._stack, 1), self.verdict, buttons, margin=12, spacing=8)
        )

    def _choose_standard(self) -> None:
        self._standard = ask_file(self, "The standard's spectrum")
        self._standard_name.setText(self._standard.name)
        self._fit()

    def _choose_glass(self) -> None:
        self._set_glass(ask_file(self, "The glass's spectrum"))

    def _set_glass(self, path: Path | None) -> None:
        self._glass = path
        self._glass_name.setText(path.name if path else "Optional: NIST SRM 2241, for 785 nm")
        self._no_glass.setVisible(path is not None)
        self._fit()

    def _fit(self) -> None:
        standard, material, glass = self._standard, self.material.currentData(), self._glass
        if standard is None:
            self._say(
                "Choose the standard's spectrum",
                "Measure the material with the instrument set as it was for the tissue, and export "
                "it the same way. Its known peaks give the instrument's true axis.",
            )
            return

        def work(progress: Progress) -> Calibrated | UserError:
            try:
                return calibrate(standard, material, glass, progress)
            except UserError as refusal:
                return refusal

        self._say("Matching the peaks…", "")
        self._fitting.request(work, self._show)

    def _say(self, title: str, text: str) -> None:
        self._calibration = None
        self.message.say(title, text)
        self._stack.setCurrentWidget(self.message)
        self.verdict.clear()
        self.save.setEnabled(False)

    def _show(self, outcome: Calibrated | UserError) -> None:
        if isinstance(outcome, UserError):
            self._say("No calibration", str(outcome))
            return
        self._calibration = outcome.calibration
        self.canvas.figure.clear()
        draw_calibration(self.canvas.figure, outcome.calibration, outcome.standard)
        self._stack.setCurrentWidget(self.canvas)
        self.canvas.draw_idle()
        self.verdict.setText(str(outcome.calibration))
        self.save.setEnabled(True)
        self.save.setDefault(True)

    def _save(self) -> None:
        assert self._calibration and self._standard
        stem = f"{self._standard.stem} calibration"
        path = ask_where_to_save(self, "Save the calibration", stem, {".json": "Calibration"})
        save_calibration(self._calibration, path)
        self.saved = path
        self.accept()
