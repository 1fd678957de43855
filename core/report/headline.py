"""How accurate a study's model is, in the few figures that the summary, Model and page 1 lead with.

The validation comes before the training patients, and margins come before spots.
"""

from dataclasses import dataclass, replace

from core.metrics import Accuracy
from core.report import margin_words, wording
from core.report.validation_words import state_of_validation, unlocks_in_words
from core.results import evaluation
from core.results.evaluation import Fields
from core.results.margin_accuracy import MarginFate, Tally
from core.results.populations import Population, past_validations, populations_of
from core.results.results import Results
from core.words import count

DEFAULT_WIDTH = 20
"""Of the interval that a study aims at, in percentage points."""
_SPOTS_IN_A_CASE = 6
_PER_SPOT = "Per spot"


@dataclass(frozen=True)
class Figures:
    unit: str
    accuracy: Accuracy
    counts: str

    @property
    def shares(self) -> str:
        shares = {
            "sensitivity": self.accuracy.sensitivity,
            "specificity": self.accuracy.specificity,
        }
        return ", ".join(f"{name} {share.percent()}" for name, share in shares.items() if share)

    @property
    def in_words(self) -> str:
        return f"{self.unit}: {self.shares}; {self.counts}."


def _counts(found: Accuracy, positive: str, others: str) -> str:
    parts = []
    if found.sensitivity:
        hits = round(found.sensitivity.value * found.tumor)
        parts.append(f"{hits:,} of {found.tumor:,} {positive} found")
    if found.specificity:
        cleared = round(found.specificity.value * found.healthy)
        parts.append(f"{cleared:,} of {found.healthy:,} {others} with no tumor signal")
    return ", ".join(parts)


def _of_tally(tally: Tally, noun: str, close_too: bool) -> Figures:
    unit = f"Per {noun}, close as positive" if close_too else f"Per {noun}"
    positive = f"positive or close {noun}s" if close_too else f"positive {noun}s"
    return Figures(unit, tally.accuracy, _counts(tally.accuracy, positive, "others"))


def margin_figures(population: Population, close_too: bool = False) -> list[Figures]:
    """Return those per margin and per patient, or none if no margin counts."""
    margins = population.margins
    tallies = {"margin": margins.by_margin(close_too), "patient": margins.by_patient(close_too)}
    if not tallies["margin"].judged:
        return []
    per_margin, per_patient = (_of_tally(each, noun, close_too) for noun, each in tallies.items())
    if unprobed := margin_words.unprobed_in_words(margins):
        per_margin = replace(per_margin, counts=f"{per_margin.counts}, not counting {unprobed}")
    return [per_margin, per_patient]


def spot_figures(population: Population) -> list[Figures]:
    found = evaluation.accuracy(population.spots, Fields.ANY_TUMOR)
    counts = _counts(found, "spots with tumor", "others")
    return [Figures(_PER_SPOT, found, counts)] if found.accuracy else []


def best_figures(population: Population) -> list[Figures]:
    return margin_figures(population) or spot_figures(population)


def leading_population(results: Results) -> Population:
    """Return the validation patients once anything of them counts, and until then everybody."""
    populations = populations_of(results)
    validation = populations.validation
    return validation if validation and best_figures(validation) else populations.everybody


def in_a_sentence(title: str, figures: list[Figures]) -> str:
    return " ".join([f"{title}.", *(f"{each.unit}: {each.shares}." for each in figures)])


@dataclass(frozen=True)
class Headline:
    title: str
    figures: list[Figures]
    further: list[Figures]
    """With close as positive, and per spot."""
    is_validation: bool
    flow: list[str]
    """Which margins and validation spots count, and what counts against the model."""
    cautions: list[str]
    """That the model was unlocked, and what its earlier validation gave."""
    remarks: list[str]

    @property
    def is_per_margin(self) -> bool:
        return self.figures[0].unit != _PER_SPOT

    @property
    def is_more_than_spots(self) -> bool:
        return self.is_validation or self.is_per_margin

    @property
    def sentence(self) -> str:
        return in_a_sentence(self.title, self.figures)

    @property
    def notes(self) -> list[str]:
        return [*self.cautions, *self.flow, *self.remarks]


def title_of(results: Results, population: Population, is_validation: bool) -> str:
    if population.margins.counted:
        patients = len(population.margins.by_patient().judged)
    else:
        patients = evaluation.called(population.spots, Fields.ANY_TUMOR)["patient_key"].nunique()
    if is_validation and patients:
        return f"Validation on {count(patients, 'patient')} whom the model never met"
    if is_validation:
        return "Validation on spectra that the model never met"
    how = "Held out"
    if results.run and results.run.trained:
        how = results.run.model.settings.validation_in_words.capitalize()
    noun = "training patient" if results.snapshot.locks else "patient"
    return f"{how}, in {count(patients, noun)}" if patients else how


def _histology_would_help(population: Population) -> bool:
    """It would not where every margin was given too late, which the flow explains."""
    flow = population.margins.flow
    return bool(flow[MarginFate.NO_HISTOLOGY] or not flow[MarginFate.TOO_LATE])


def per_spot_caveat(results: Results) -> list[str]:
    """Say what a specificity per spot means for a case, for as long as no margin counts."""
    population = leading_population(results)
    found = evaluation.accuracy(population.spots, Fields.ANY_TUMOR).specificity
    if found is None or population.margins.counted:
        return []
    # No false alarm so far does not promise that there will be none.
    is_flawless = found.value == 1
    specificity = found.low if is_flawless else found.value
    at = f"{specificity:.0%}, the low end of its interval," if is_flawless else f"{specificity:.0%}"
    advice = " Enter the margins' histology to measure accuracy per margin and per patient."
    return [
        f"These figures are per spot, and a case has several. A specificity of {at} can raise a "
        f"false alarm in {1 - specificity**_SPOTS_IN_A_CASE:.0%} of healthy cases with "
        f"{_SPOTS_IN_A_CASE} spots.{advice if _histology_would_help(population) else ''}"
    ]


def unlock_cautions(results: Results) -> list[str]:
    """Say when and why the model was unlocked, and what each replaced model's validation gave."""
    said = unlocks_in_words(results.snapshot)
    for past in past_validations(results):
        size, figures = len(past.population.patients), best_figures(past.population)
        if size:
            found = " ".join(each.in_words for each in figures) or "None of them counts yet."
            said.append(
                f"An earlier model ({past.fingerprint}) was replaced after it had scored "
                f"{count(size, 'validation patient')}, who cannot validate the present one. {found}"
            )
    return said


def headline(results: Results, width: int = DEFAULT_WIDTH) -> Headline | None:
    """Return None if nothing counts. It needs the table, so it is not for the GUI thread."""
    if results.model is None or results.model.verdict != "calls":
        return None
    population = leading_population(results)
    figures = best_figures(population)
    if not figures:
        return None
    is_validation = population is populations_of(results).validation
    margins, further = population.margins, []
    if margins.counted:
        further = [*margin_figures(population, close_too=True), *spot_figures(population)]
    flow = margin_words.flow_in_words(results.snapshot, margins) if margins.margins else []
    if is_validation and spot_figures(population):
        flow.append(wording.flow_in_words(results, population.spots))
    return Headline(
        title_of(results, population, is_validation),
        figures,
        further,
        is_validation,
        flow,
        unlock_cautions(results),
        [
            *margin_words.needed_in_words(margins, width),
            *per_spot_caveat(results),
            *state_of_validation(results, is_validation),
        ],
    )


def notes_without_headline(results: Results) -> list[str]:
    """Return what is to be said of locks and margins even where no figure can be given."""
    margins = populations_of(results).everybody.margins
    has_flow = results.model and results.model.verdict == "calls" and margins.margins
    return [
        *unlock_cautions(results),
        *(margin_words.flow_in_words(results.snapshot, margins) if has_flow else []),
        *state_of_validation(results, has_figures=False),
    ]
