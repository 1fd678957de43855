"""Which model scored a case, and how far its calls can be trusted."""

from core.metrics import Accuracy, Estimate
from core.results.cases.case import Case
from core.results.results import Results

SPOTS_ONLY = (
    "The probe sees only the spots that it was aimed at, and nothing of the tissue between."
)


def model_in_short(case: Case) -> str:
    if case.run is None:
        return "No model"
    lock = case.snapshot.lock
    if case.present:
        return f"{case.run.model.title}, as signed"
    is_locked = lock and lock.run == case.run.seq
    return f"{case.run.model.title}, locked" if is_locked else case.run.model.title


def _percent(share: Estimate) -> str:
    return f"{share.value:.0%} ({share.low:.0%}–{share.high:.0%})"


def _accuracy_in_words(accuracy: Accuracy, tumor: str) -> str:
    if accuracy.sensitivity is None or accuracy.specificity is None:
        return ""
    return (
        f"it found {_percent(accuracy.sensitivity)} of {accuracy.tumor:,} targets {tumor}, and was "
        f"right at {_percent(accuracy.specificity)} of {accuracy.healthy:,} without tumor"
    )


def of_case(case: Case, by_margin: str) -> str:
    return f"{model_in_words(case.own_results, by_margin)} {SPOTS_ONLY}"


def model_in_words(results: Results, by_margin: str = "") -> str:
    """Say which model scored these, and how accurate it was in its own study.

    `by_margin`, its figures on this study's margins, comes before those per spot.
    """
    model = results.model
    if model is None:
        return "No model has scored this study."
    if model.verdict != "calls":
        return f"Scored by {model.title_and_use}. It gives no calls."
    if not results.is_covered:
        return f"Scored by {model.title_and_use}. Its accuracy elsewhere does not apply here."
    pure = _accuracy_in_words(model.accuracy, "that were all tumor")
    mixed = _accuracy_in_words(model.any_tumor, "with any tumor") if model.any_tumor else ""
    lead = f"Scored by {model.title_and_use}. {by_margin}".strip()
    if not (pure or mixed):
        return f"{lead} Its accuracy was never measured against grades."
    words = (
        f"{lead} {'Per spot, in' if by_margin else 'In'} its own study, "
        f"{model.settings.validation_in_words}, "
        f"{mixed or pure} (sensitivity and specificity, with 95% intervals)."
    )
    if not mixed:
        return f"{words} These figures say nothing of fields that are only partly tumor."
    if found := model.accuracy.sensitivity:
        return f"{words} Where the field was all tumor, it found {_percent(found)}."
    return words
