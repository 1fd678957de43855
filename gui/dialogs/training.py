"""The choices before training."""

import re
from dataclasses import dataclass, replace

from PyQt6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QTabWidget,
    QWidget,
)

from core.errors import UserError
from core.models import settings as limits
from core.models.settings import Settings
from core.scoring.readiness import Readiness
from core.scoring.training import MAX_NAME_LENGTH, checked_name
from core.spectra.grid import MIN_SPAN_CM, START_CM, Range
from gui.dialogs.form import FormDialog, whole_number_field
from gui.dialogs.threshold import ThresholdField
from gui.expander import Expander
from gui.tokens import PAD
from gui.widgets import boxed, button, choice, label, select

_WIDTH_PX = 640
_NUMBER = r"\d+(?:\.\d+)?"
_RANGE = rf"({_NUMBER})\s*(?:-|–|to)\s*({_NUMBER})"


def parse_bands(text: str) -> tuple[float, ...]:
    if re.sub(_NUMBER, "", text).strip(" ,;") or not text.strip(" ,;"):
        raise UserError("Give the bands as numbers, such as: 796, 828, 1048.")
    return tuple(sorted(set(map(float, re.findall(_NUMBER, text)))))


def parse_ranges(text: str) -> tuple[Range, ...]:
    if re.sub(_RANGE, "", text).strip(" ,;"):
        raise UserError("Give the excluded ranges like this: 670-760, 1510-1540.")
    return tuple((float(low), float(high)) for low, high in re.findall(_RANGE, text))


@dataclass(frozen=True)
class TrainingRequest:
    settings: Settings
    name: str


def _tab(fields: dict[str, QWidget]) -> QWidget:
    form = QFormLayout()
    form.setContentsMargins(0, PAD, 0, 0)
    for name, field in fields.items():
        form.addRow(name, field)
    return boxed(form)


class TrainingDialog(FormDialog):
    """Says what training will do, or why it cannot. The settings are folded away."""

    def __init__(
        self,
        parent: QWidget,
        start: TrainingRequest,
        readiness: Readiness,
        threshold: ThresholdField,
    ) -> None:
        kept = "Grades, decisions and earlier models are kept, and you can go on working meanwhile."
        super().__init__(parent, "Train a model", kept, {}, self._read)
        self.chosen, self._readiness, self.threshold = start, readiness, threshold
        self.plan = label(role="heading", wrap=True)
        self.by_spectrum = button(
            "Hold out one spectrum at a time instead (optimistic)",
            self._hold_out_spectra,
            "link",
        )
        self._make_fields()
        self.tabs = self._tabs()
        self.more = Expander("", self.tabs)
        train, layout = self.buttons.button(self.buttons.StandardButton.Ok), self.layout()
        assert train and isinstance(layout, QBoxLayout)
        self.train: QPushButton = train
        train.setText("Train")
        layout.insertWidget(0, self.plan)
        layout.insertWidget(1, self.by_spectrum)
        layout.insertWidget(3, self.more)
        self.setFixedWidth(_WIDTH_PX)
        self.name.setText(start.name)
        self._fill(start.settings)
        self.more.toggled.connect(self._name_the_fold)
        for box in (self.labels, self.validation):
            box.currentIndexChanged.connect(self._say_plan)
        self._say_plan()
        train.setFocus()

    def _make_fields(self) -> None:
        self.name = QLineEdit()
        self.name.setMaxLength(MAX_NAME_LENGTH)
        self.headline = choice(
            "Headline",
            [
                ("The combined score", "combined"),
                ("The papers' networks, as published", "papers"),
            ],
        )
        self.labels = choice(
            "Labels",
            [
                ("Grades: targets at 0% and at 100% tumor", "grades"),
                ("Two clusters of spectra, without grades (k-means)", "kmeans"),
            ],
        )
        self.validation = choice(
            "Validation",
            [
                ("One patient at a time", "patient"),
                ("One spectrum at a time (optimistic)", "spectrum"),
            ],
        )
        self.labels.currentIndexChanged.connect(self._follow_labels)
        self.tissue = QLineEdit()
        self.tissue.setPlaceholderText("what the model is for, such as breast")
        self.bands = QLineEdit()
        self.excluded = QLineEdit()
        self.excluded.setPlaceholderText("none; for ink, such as 670-760, 1510-1540")
        self.by_variance = QCheckBox("Choose the bands as the peaks of variance instead")
        self.by_variance.toggled.connect(self.bands.setDisabled)
        self.end = whole_number_field(0, START_CM + MIN_SPAN_CM, limits.MAX_SHIFT_CM)
        self.components = whole_number_field(0, 1, limits.MAX_COMPONENTS)
        self.units = whole_number_field(0, 1, limits.MAX_HIDDEN_UNITS)
        self.seed = whole_number_field(0, 0, limits.MAX_SEED)

    def _tabs(self) -> QTabWidget:
        usual: dict[str, QWidget] = {
            "Name of the model": self.name,
            "Tissue": self.tissue,
            "Learn from": self.labels,
            "Hold out": self.validation,
            "Probability from": self.headline,
            "Tumor signal": self.threshold,
            "": self.threshold.cost,
        }
        technical: dict[str, QWidget] = {
            "Bands (cm⁻¹)": self.bands,
            "": self.by_variance,
            "Excluded ranges (cm⁻¹)": self.excluded,
            "Use spectra up to (cm⁻¹)": self.end,
            "Principal components": self.components,
            "Hidden units": self.units,
            "Seed": self.seed,
        }
        tabs = QTabWidget()
        tabs.addTab(_tab(usual), "Model")
        tabs.addTab(_tab(technical), "Bands and networks")
        tabs.setCornerWidget(button("Back to the defaults", lambda: self._fill(Settings()), "link"))
        return tabs

    def _hold_out_spectra(self) -> None:
        select(self.validation, "spectrum")
        self.train.setFocus()

    def _say_plan(self) -> None:
        """Follow the two choices that decide whether the study has enough to train on."""
        chosen = Settings(self.labels.currentData(), self.validation.currentData())
        obstacle = self._readiness.obstacle(chosen)
        self.plan.setText(obstacle or self._readiness.in_words(chosen))
        self.train.setEnabled(not obstacle)
        by_spectrum_works = not self._readiness.obstacle(replace(chosen, validation="spectrum"))
        self.by_spectrum.setVisible(bool(obstacle) and by_spectrum_works)
        self._name_the_fold()

    def _name_the_fold(self) -> None:
        """Never fold a setting out of sight without saying that it is not the usual one."""
        try:
            is_usual = self.more.is_open or replace(self._typed(), tissue="") == Settings()
        except UserError:
            is_usual = False
        self.more.set_title("Settings" if is_usual else "Settings, changed from the defaults")
        self._fit()

    def _fit(self) -> None:
        for layout in filter(None, (self.more.layout(), self.layout())):
            layout.activate()
        grown = self.heightForWidth(_WIDTH_PX) - self.height()
        self.setFixedHeight(self.height() + grown)
        if self.isVisible():  # it stays centered, or its buttons could leave a small screen
            self.move(self.x(), self.y() - grown // 2)

    def accept(self) -> None:
        super().accept()
        if self.isVisible():
            self.more.set_open(True)
            self._fit()

    def _follow_labels(self) -> None:
        from_grades = self.labels.currentData() == "grades"
        select(self.headline, "combined" if from_grades else "papers")
        self.headline.setEnabled(from_grades)

    def _fill(self, shown: Settings) -> None:
        self.tissue.setText(shown.tissue or self.tissue.text())
        select(self.labels, shown.labels)
        select(self.validation, shown.validation)
        self.bands.setText(", ".join(f"{band:g}" for band in shown.bands_cm))
        self.by_variance.setChecked(shown.bands_by_variance)
        self.excluded.setText(", ".join(f"{low:g}-{high:g}" for low, high in shown.excluded_cm))
        select(self.headline, shown.headline)
        self.threshold.fill(shown)
        self.end.setValue(shown.grid_end_cm)
        self.components.setValue(shown.components)
        self.units.setValue(shown.hidden_units)
        self.seed.setValue(shown.seed)

    def _typed(self) -> Settings:
        by_variance = self.by_variance.isChecked()
        return Settings(
            labels=self.labels.currentData(),
            validation=self.validation.currentData(),
            seed=self.seed.value(),
            threshold=self.threshold.probability(),
            wanted_sensitivity=self.threshold.wanted_sensitivity(),
            sensitivity_by_margin=self.threshold.is_by_margin,
            headline=self.headline.currentData(),
            grid_end_cm=self.end.value(),
            bands_cm=self.chosen.settings.bands_cm
            if by_variance
            else parse_bands(self.bands.text()),
            bands_by_variance=by_variance,
            excluded_cm=parse_ranges(self.excluded.text()),
            components=self.components.value(),
            hidden_units=self.units.value(),
            tissue=" ".join(self.tissue.text().split()),
        )

    def _read(self) -> None:
        settings = self._typed()
        settings.check()
        checked_name(self.name.text())
        self.chosen = TrainingRequest(settings, self.name.text())
