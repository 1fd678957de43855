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


def model_in_words(results: Results) -> str:
    """Say which model scored the case, and how accurate it was in its own study."""
    model = results.model
    if model is None:
        return "No model has scored this study."
    if model.verdict != "calls":
        return f"Scored by {model.title_and_use}. It gives no calls."
    if not results.is_covered:
        return f"Scored by {model.title_and_use}. Its accuracy elsewhere does not apply here."
    pure = _accuracy_in_words(model.accuracy, "that were all tumor")
    mixed = _accuracy_in_words(model.any_tumor, "with any tumor") if model.any_tumor else ""
    if not (pure or mixed):
        return f"Scored by {model.title_and_use}. Its accuracy was never measured against grades."
    words = (
        f"Scored by {model.title_and_use}. In its own study, {model.settings.validation_in_words}, "
        f"{mixed or pure} (sensitivity and specificity, with 95% intervals)."
    )
    if not mixed:
        return f"{words} These figures say nothing of fields that are only partly tumor."
    if found := model.accuracy.sensitivity:
        return f"{words} Where the field was all tumor, it found {_percent(found)}."
    return words
