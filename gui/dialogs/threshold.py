"""Where a tumor signal begins: above a probability, or so as to find a share of the tumors."""

from PyQt6.QtWidgets import QWidget

from core.errors import UserError
from core.models.settings import MIN_SENSITIVITY, Settings
from core.results.trade_off import TradeOff
from gui.dialogs.form import number_field, number_in
from gui.widgets import choice, label, row, select

_USUAL_SENSITIVITY = 0.95


class ThresholdField(QWidget):
    def __init__(self, trade_off: TradeOff | None, has_margins: bool) -> None:
        super().__init__()
        self._trade_off = trade_off
        self.rule = choice(
            "How the threshold is set",
            [
                ("Above a probability of", "probability"),
                ("So as to find this % of spots with tumor (sensitivity)", "spots"),
                *([("So as to find this % of positive margins", "margins")] if has_margins else []),
            ],
            self._update,
        )
        self.above = number_field(None)
        self.percent = number_field(None)
        self.cost = label(role="small", wrap=True)
        self.cost.setMinimumHeight(2 * self.cost.fontMetrics().lineSpacing())
        for field in (self.above, self.percent):
            field.setFixedWidth(70)
            field.textChanged.connect(self._update)
        self.setLayout(row((self.rule, 1), self.above, self.percent))

    def fill(self, settings: Settings) -> None:
        wanted = "margins" if settings.sensitivity_by_margin else "spots"
        select(self.rule, "probability" if settings.wanted_sensitivity is None else wanted)
        self.above.setText(f"{settings.threshold:g}")
        self.percent.setText(f"{100 * (settings.wanted_sensitivity or _USUAL_SENSITIVITY):g}")
        self._update()

    @property
    def _is_by_sensitivity(self) -> bool:
        return bool(self.rule.currentData() != "probability")

    @property
    def is_by_margin(self) -> bool:
        return bool(self.rule.currentData() == "margins")

    def probability(self) -> float:
        if self._is_by_sensitivity:
            return Settings.threshold
        return number_in(self.above, "The threshold", 0.01, 0.99)

    def wanted_sensitivity(self) -> float | None:
        if not self._is_by_sensitivity:
            return None
        return number_in(self.percent, "The sensitivity", 100 * MIN_SENSITIVITY, 100) / 100

    def _update(self) -> None:
        self.percent.setVisible(self._is_by_sensitivity)
        self.above.setVisible(not self._is_by_sensitivity)
        try:
            self.cost.setText(self._cost_in_words())
        except UserError as error:
            self.cost.setText(str(error))

    def _cost_in_words(self) -> str:
        last, wanted, threshold = self._trade_off, self.wanted_sensitivity(), self.probability()
        if self.is_by_margin:
            return (
                "A positive margin is found if any spot on it gives a tumor signal. Each patient's "
                "threshold is set from the other patients' margins."
            )
        if last is None:
            return (
                "Finding more tumor raises more false alarms. Once the study has been trained, "
                "this line says how many."
            )
        if wanted is None:
            return f"In the last training this would find {_outcome(last, threshold)}."
        return (
            f"In the last training this would find {_outcome(last, last.threshold(wanted))}; "
            f"a probability of {threshold:g} would find {_briefly(last, threshold)}."
        )


def _outcome(last: TradeOff, threshold: float) -> str:
    found, spared = last.sensitivity(threshold), last.specificity(threshold)
    if (mixed := last.found_in_mixed(threshold)) is None:
        return f"{found:.0%} of tumors at {spared:.0%} specificity"
    return f"{found:.0%} of pure tumor and {mixed:.0%} of mixed fields at {spared:.0%} specificity"


def _briefly(last: TradeOff, threshold: float) -> str:
    """Give the figures of `_outcome` without its words, to follow it in a sentence."""
    found = last.sensitivity(threshold), last.found_in_mixed(threshold)
    shares = " and ".join(f"{share:.0%}" for share in found if share is not None)
    return f"{shares} at {last.specificity(threshold):.0%}"
