"""Why a target needs a second look."""

from collections.abc import Iterator
from enum import StrEnum

from core.blinding.grades import Grades
from core.models import classifiers
from core.models.model import Model
from core.models.panel import NAMES
from core.models.papers import SPECTRUM
from core.review.opinion import Opinion
from core.study.records import grade_in_words
from core.words import listing


class Flag(StrEnum):
    """A reason to look again at a target. The export lists them in this order."""

    DISAGREEMENT = "disagreement"
    OUTLIER = "outlier"
    READERS_DIFFER = "readers-differ"
    DISCORDANT = "discordant"
    SPLIT = "split"
    UNCERTAIN = "uncertain"
    NO_CALL = "no-call"


MEANINGS = {
    Flag.DISAGREEMENT: "The three band networks disagree more than is usual in the study",
    Flag.OUTLIER: "The spectrum network finds the grade more likely wrong than right",
    Flag.READERS_DIFFER: "The readers' blind grades differ",
    Flag.DISCORDANT: "Tumor signal at 0% tumor, or none at 50% or more",
    Flag.SPLIT: "One network is above 0.6 and another below 0.4",
    Flag.UNCERTAIN: "One network's ten repeats vary unusually",
    Flag.NO_CALL: "The spectrum is unusable or unknown to the model, or calls are stopped",
}


def can_occur(flag: Flag, model: Model | None) -> bool:
    """Return whether this model can raise the flag. If not, a count of 0 would wrongly reassure."""
    if flag == Flag.READERS_DIFFER:
        return True
    if model is None:
        return False
    if flag in (Flag.DISAGREEMENT, Flag.SPLIT, Flag.UNCERTAIN):
        return model.thresholds is not None and model.verdict != "too-little-signal"
    return flag == Flag.NO_CALL or model.verdict == "calls"


def flags(grades: Grades, opinion: Opinion | None, model: Model | None) -> dict[Flag, str]:
    """Return each flag that applies, with the sentence that explains it."""
    found = {}
    if grades.readers_differ:
        given = listing(map(grade_in_words, sorted(set(grades.blind.values()))))
        found[Flag.READERS_DIFFER] = f"The readers' blind grades differ: {given}."
    if opinion and opinion.problem:
        found[Flag.NO_CALL] = opinion.problem
    elif opinion and model and model.verdict != "too-little-signal":
        found.update(_between_networks(opinion, model))
        found.update(_against_grade(opinion, grades.judged_against))
    return {flag: found[flag] for flag in Flag if flag in found} if found else {}


def _between_networks(opinion: Opinion, model: Model) -> Iterator[tuple[Flag, str]]:
    limits = model.thresholds
    if limits is None or opinion.v_er is None:
        return
    means = {name: opinion.means[name] for name in (*NAMES, SPECTRUM)}
    if opinion.v_er > limits.v_er_sigma:
        yield Flag.DISAGREEMENT, _contrast(opinion, model)
    if max(means.values()) > 0.6 and min(means.values()) < 0.4:
        yield Flag.SPLIT, "The papers' networks lean opposite ways."
    unsteady = [
        f"{_title(name).removesuffix(' network')} {opinion.v_ra[name]:.3f}"
        for index, name in enumerate(NAMES)
        if opinion.v_ra[name] > limits.v_ra_limit(index)
    ]
    if unsteady:
        yield Flag.UNCERTAIN, f"Repeats vary widely (V_RA): {', '.join(unsteady)}."


def _title(name: str) -> str:
    return classifiers.named(name).title.lower()


def _contrast(opinion: Opinion, model: Model) -> str:
    low, _, high = sorted(NAMES, key=lambda name: opinion.means[name])
    kind = model.classes[1]
    if opinion.means[low] <= model.settings.threshold < opinion.means[high]:
        return f"The {_title(high)} says {kind}, the {_title(low)} does not."
    return f"The {_title(high)} leans much more toward {kind} than the {_title(low)}."


def _against_grade(opinion: Opinion, grade: int | None) -> Iterator[tuple[Flag, str]]:
    if opinion.call is None or grade is None:
        return
    if opinion.call and grade == 0:
        yield Flag.DISCORDANT, "There is a tumor signal, but it was graded 0% tumor."
    elif not opinion.call and grade >= 50:
        yield Flag.DISCORDANT, f"There is no tumor signal, but it was graded {grade}% tumor."
    chance = opinion.p_outlier(grade)
    if chance is not None and chance > 0.5:
        yield Flag.OUTLIER, f"The spectrum network doubts the grade of {grade}% tumor."
