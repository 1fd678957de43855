"""The model that scored a case and, folded away, how accurate it has been."""

from core.report.case_accuracy import leading_accuracy
from core.results.cases import trust
from core.results.cases.case import Case
from gui.expander import Expander
from gui.jobs import Latest
from gui.widgets import label


class CaseModel(Expander):
    def __init__(self) -> None:
        self.words = label(role="faint", wrap=True)
        super().__init__("", self.words)
        self._case: Case | None = None
        self._counting = Latest()
        self.toggled.connect(self._count)

    def show_case(self, case: Case | None) -> None:
        """None hides it."""
        if not (case and self._case and case.patient == self._case.patient):
            self.words.clear()
        self._case = case
        self.setVisible(bool(case and case.model))
        if case:
            self.set_title(f"{trust.model_in_short(case)}. How accurate it has been")
        self._count()

    def _count(self) -> None:
        self._counting.drop()
        if (case := self._case) and self.is_open:
            self._counting.request(
                lambda _: trust.of_case(case, leading_accuracy(case)), self.words.setText
            )
