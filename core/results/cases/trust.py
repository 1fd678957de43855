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
    lock, name = case.snapshot.lock, case.run.model.name
    if case.present:
        return f"{name}, as signed"
    return f"{name}, locked" if lock and lock.run == case.run.seq else name


def _percent(share: Estimate) -> str:
    return f"{share.value:.0%} ({share.low:.0%}–{share.high:.0%})"


def _accuracy_in_words(accuracy: Accuracy, tumor: str) -> str:
    if accuracy.sensitivity is None or accuracy.specificity is None:
        return ""
    return (
        f"it found {_percent(accuracy.sensitivity)} of {accuracy.tumor:,} targets {tumor}, and was "
        f"right at {_percent(accuracy.specificity)} of {accuracy.healthy:,} without tumor"
    )


def of_case(case: Case, leading: str) -> str:
    """`leading` are the figures that the study leads with, if they are more than per spot."""
    return "\n".join(filter(None, [leading, model_in_words(case.own_results, leading), SPOTS_ONLY]))


def model_in_words(results: Results, leading: str = "") -> str:
    """Say which model scored these, and how accurate it was in its own study.

    After `leading` figures, those are given only for comparison.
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
    lead = f"Scored by {model.title_and_use}. The code tells this model from any other."
    if not (pure or mixed):
        return lead if leading else f"{lead} Its accuracy was never measured against grades."
    how = model.settings.validation_in_words
    if model.settings.validation == "patient":
        how = "each left out of the training in turn"
    words = (
        f"{lead} {'For comparison only: per' if leading else 'Per'} spot, in the patients that it "
        f"was made from, {how}, {mixed or pure} (sensitivity and specificity, with 95% intervals)."
    )
    if not mixed:
        return f"{words} These figures say nothing of fields that are only partly tumor."
    if found := model.accuracy.sensitivity:
        return f"{words} Where the field was all tumor, it found {_percent(found)}."
    return words
