"""Which margins count, and how many more are needed, in words."""

from core.results.margin_accuracy import MarginAccuracy, MarginFate
from core.results.margins import hindsight_notes
from core.study.snapshot import Snapshot
from core.words import count

FATES = {
    MarginFate.TOO_LATE: "got its spots after results were seen",
    MarginFate.NOT_PROBED: "not probed",
    MarginFate.NOT_SCORED: "not scored yet",
    MarginFate.SEEN_IN_TRAINING: "the model was trained on its patient",
    MarginFate.NO_HISTOLOGY: "no blind histology",
    MarginFate.READERS_DIFFER: "readers differ",
    MarginFate.NOT_ASSESSABLE: "not assessable",
}
METHOD = (
    "Close margins count as negative. An indeterminate margin or patient "
    "counts as wrong either way. A patient is positive, or has a tumor signal, if any margin does. "
    "A margin that is left out can count against its patient's result, never for it."
)
SHAVES = "A shave and the margin that it replaces both count, each against its own histology."


def flow_in_words(snapshot: Snapshot, margins: MarginAccuracy) -> list[str]:
    said = f"Margins counted: {len(margins.counted):,} of {len(margins.margins):,}."
    sizes = {words: len(margins.flow[fate]) for fate, words in FATES.items()}
    if left_out := "; ".join(f"{words}, {size:,}" for words, size in sizes.items() if size):
        said += f" Left out: {left_out}."
    tally = margins.by_margin()
    positive, others = tally.indeterminate(True), tally.indeterminate(False)
    if positive or others:
        said += (
            f" Indeterminate, and counted as wrong: {count(positive + others, 'margin')}, of which "
            f"{positive:,} positive."
        )
    return [said, *beside_the_figures(snapshot, margins)]


def unprobed_in_words(margins: MarginAccuracy) -> str:
    """As in "1 positive margin that nobody probed", or "" if there is none."""
    unprobed = margins.unprobed_positive
    is_late = any(margin.too_late for margin in unprobed)
    why = "with no spot that counts" if is_late else "that nobody probed"
    return f"{count(len(unprobed), 'positive margin')} {why}" if unprobed else ""


def beside_the_figures(snapshot: Snapshot, margins: MarginAccuracy) -> list[str]:
    """Say what the figures leave out, or make look better than it is."""
    said = []
    if unprobed := unprobed_in_words(margins):
        said.append(f"Not counted: {unprobed}.")
    if close := len(margins.unprobed_close):
        unprobed = count(close, "close margin")
        said.append(f"Not counted where close is taken as positive: {unprobed} with no spot.")
    of_patients = (
        (
            margins.patients_positive_only_uncounted,
            "Counted as missed: {} positive only on a margin that is left out.",
        ),
        (
            margins.patients_alarmed_only_uncounted,
            "Counted as a false alarm, only for a margin that is left out: {}.",
        ),
        (
            margins.patients_found_elsewhere,
            "In {} counted as found, the tumor signal was only on a margin that is not positive.",
        ),
        (
            margins.patients_found_in_part,
            "In {} counted as found, another positive margin or shave was not found.",
        ),
    )
    said += [words.format(count(size, "patient")) for size, words in of_patients if size]
    return said + hindsight_notes(snapshot, margins.margins)


def needed_in_words(margins: MarginAccuracy, width: int) -> list[str]:
    """`width` is that of the wanted interval, in percentage points."""
    more = margins.by_margin().more_positives_for(width / 100)
    if more is None:
        return []
    interval = "the 95% interval of the sensitivity per margin"
    if not more:
        return [f"{interval.capitalize()} is no wider than {width} percentage points."]
    return [
        f"About {count(more, 'more positive margin')} would narrow {interval} to {width} "
        "percentage points."
    ]
