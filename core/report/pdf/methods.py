"""A report's closing methods."""

from typing import Any

from reportlab.platypus import KeepTogether, Spacer

from core import __version__
from core.models import classifiers
from core.models.classifier import ClassifierRole
from core.report.exhibits.networks import network_title
from core.report.pdf.text import say
from core.report.summary import model_in_words
from core.results.results import Results
from core.words import listing

_COMBINED = (
    " The combined score is the program's own: it corrects each spectrum's axis and slope, then "
    "averages two networks and a logistic regression."
)


def _grading(results: Results) -> str:
    settings = results.snapshot.settings
    shown = [
        g.spectrum_shown
        for t in results.snapshot.targets.values()
        for g in t.grades
        if g.blind and g.undoes is None
    ]
    ways = {
        True: "with the spectrum in view",
        False: "with the spectrum hidden",
        None: "imported from a table",
    }
    given = listing(f"{shown.count(way):,} {words}" for way, words in ways.items() if way in shown)
    return (
        f"A grade is the share of the {settings.field_um:g} µm square field around a target that "
        "is involved by tumor; without slides, normal is 0% and tumor 100%. The reference is the "
        "grade on which every reader's latest blind grade agrees, or their blind consensus. "
        f"It is fixed once anybody has seen the result. Blind grades: {given or 'none'}."
    )


def methods(results: Results, with_signatures: bool) -> Any:
    story = [say("Methods", "section", bookmark=0), say(_grading(results))]
    if results.run:
        model, chosen = results.run.model, results.run.model.settings
        bands = "; ".join(
            f"{network_title(n)} at {', '.join(f'{b:g}' for b in net.bands_cm)} cm⁻¹"
            for n, net in model.panel.items()
        )
        excluded = listing(f"{low:g}–{high:g}" for low, high in chosen.excluded_cm)
        lasers = listing(f"{nm:g}" for nm in model.lasers_nm)
        story += [
            say(
                f"Spectra were cleared of cosmic rays, resampled to 2 cm⁻¹ over {model.grid}, "
                "corrected with an arPLS baseline, smoothed and normalized. Plots leave out "
                "1800–2800 cm⁻¹, and shade the bands that point the same way in separate halves "
                "of the training study."
                + (f" Excluded: {excluded} cm⁻¹." if excluded else "")
                + (f" The model's laser: {lasers} nm." if lasers else "")
            ),
            say(
                "The band networks follow Kothari et al. 2021 (doi 10.1038/s41598-021-85758-6), "
                f"with ten repeats each: {bands or 'none fitted this range'}. Unsteadiness "
                "(V_RA) is the variance of a network's repeats, and disagreement (V_ER) that of "
                "the three networks' means. "
                "The spectrum network follows Zheng, Qin and Chen 2007 (doi 10.1117/1.2748060), "
                f"with {chosen.components} principal components, {chosen.hidden_units} hidden "
                "units and five starts. The program's manual lists where it departs from both."
                + (
                    _COMBINED
                    if classifiers.among(model.ensemble.fitted, ClassifierRole.COMBINED)
                    else ""
                )
            ),
            say(
                f"{model_in_words(results)} It learned from {model.healthy.count} "
                f"{model.classes[0]} and {model.tumor.count} {model.classes[1]} spectra. "
                "Intervals are Wilson's, widened by a bootstrap over patients where the targets "
                "have patient ids."
            ),
        ]
    story.append(
        say(f"Program: Raman Review {__version__}. For research use only, not for diagnosis.")
    )
    return KeepTogether(story + _signature_lines() if with_signatures else story)


def _signature_lines() -> list[Any]:
    lines = [
        part
        for role in ("Pathologist", "Reviewed by")
        for part in (
            Spacer(1, 26),
            say(f"{role}: {'_' * 26}  Signature: {'_' * 26}  Date: {'_' * 14}"),
        )
    ]
    return [say("Signatures", "heading"), *lines]
