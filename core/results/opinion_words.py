"""The model's opinion of one spectrum, in a pathologist's words."""

from core.models import classifiers
from core.models.panel import NAMES
from core.results.results import Results
from core.review.calls import Call
from core.review.flags import Flag
from core.review.opinion import Opinion, Source
from core.review.worklist import Row
from core.words import decimal, listing, probability

NETWORKS_EXPLAINED = (
    "Three small networks check the answer, each from other bands of the spectrum: the fingerprint "
    "region, the high wavenumbers, or both. V_ER is the variance between them. Above the limit, "
    "they disagree more than is usual in this study."
)
_APART = 0.1


def has_signal(results: Results) -> bool:
    """Return whether there is a model whose scores mean anything."""
    return results.model is not None and results.model.verdict != "too-little-signal"


def answer(opinion: Opinion | None, results: Results) -> str:
    """Return the one line that comes first, such as "Tumor signal, 0.74"."""
    if results.model is None or opinion is None:
        return "Not scored"
    if opinion.problem or not has_signal(results):
        return Call.NONE.words
    if opinion.p_tumor is None:
        return f"P({results.model.classes[1]}) {decimal(opinion.headline, 2)}"
    return f"{Call.of(opinion.call).words}, {probability(opinion.p_tumor)}"


def caveat(opinion: Opinion | None, results: Results) -> str:
    """Say why there is no call, or what must be known to read it rightly. Mostly it is ""."""
    if results.model is None:
        return "There is no model yet."
    if opinion is None:
        return "It has no spectrum that the model has scored."
    if opinion.problem:
        return opinion.problem
    if not has_signal(results):
        return "The grades that trained the model carry too little signal."
    said = (
        ["The model was trained on it or on its patient."] if opinion.source == Source.SEEN else []
    )
    if opinion.p_tumor is not None and opinion.threshold != 0.5:
        said.append(f"A tumor signal begins at {opinion.threshold:.2f}.")
    return " ".join(said)


def origin(opinion: Opinion | None, results: Results) -> str:
    """Say which score gave the answer, and which band networks differ from it."""
    if opinion is None or opinion.problem or results.model is None or not has_signal(results):
        return ""
    said = f"The answer is from the {results.model.p_tumor_source}; {results.provenance(opinion)}."
    if opinion.dissenters:
        titles = listing(classifiers.named(name).title.lower() for name in opinion.dissenters)
        said += f" There is a tumor signal in the {titles}."
    return said


def agreement(target: Row, results: Results) -> str:
    """Say whether the three band networks agree, or return "" if they gave no scores."""
    limits = results.model.thresholds if results.model else None
    if target.v_er is None or limits is None or not has_signal(results):
        return ""
    verdict = "disagree" if Flag.DISAGREEMENT in target.flags else "agree"
    return f"The networks {verdict} · V_ER {target.v_er:.3f}, limit {limits.v_er_sigma:.3f}"


def cross_check(opinion: Opinion) -> str:
    """Say why the answer can lie outside the three networks' scores, where it clearly does."""
    scores, answer = band_networks(opinion).values(), opinion.p_tumor
    if answer is None or min(scores) - _APART <= answer <= max(scores) + _APART:
        return ""
    return "These three are a cross-check. The answer has its own score."


def band_networks(opinion: Opinion) -> dict[str, float]:
    """Return each band network's probability, by its short title."""
    titles = (classifiers.named(name).title.removesuffix(" network") for name in NAMES)
    return {title: opinion.means[name] for title, name in zip(titles, NAMES, strict=True)}


def doubt(target: Row) -> str:
    if target.p_outlier is None:
        return ""
    return f"The chance that the grade is wrong is {probability(target.p_outlier)}."
