"""The cautions and remarks that go with a study's results, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from core.models.confounding import Confounding
from core.models.model import MIN_AUC, Model
from core.results.drift import drift_cautions
from core.results.hindsight import Hindsight, on_not_waiting
from core.review.opinion import Source
from core.words import count, listing

if TYPE_CHECKING:
    from core.results.results import Results

_FEW_SPECTRA = 50


def cautions(results: Results) -> list[str]:
    if results.run is None:
        return []
    model = results.run.model
    said = [*_on_confounding(model), *_on_the_labels(model)]
    if stop := results.stop:
        said.insert(0, stop.warning(model, results.run.trained))
    if not model.has_gate and model.verdict == "calls":
        said.append(
            "This model, from an earlier version, cannot tell blood, ink or another tissue from "
            "what it knows, and may miss tumor under them. Train it again."
        )
    if model.simulated and not results.simulated:
        said.append("This model was trained on simulated spectra. It says nothing of real tissue.")
    said += _on_the_laser(results, model)
    said += drift_cautions(results.rows.values(), results.run, is_whole_study=not results.omitted)
    return said + [caution for result in results.maps.values() for caution in result.cautions]


def _on_confounding(model: Model) -> Iterator[str]:
    found = model.confounding
    if found and found.is_confounded:
        yield (
            "The model's study is confounded: its tumor and healthy spectra differ as two states "
            "of an instrument do, and hardly in any band. Axis offset, slope, line width, noise "
            f"and intensity alone tell them apart (AUC {found.instrument_auc:.2f}), and the model "
            f"does not beat that ({found.model_auc:.2f}). Its calls may say nothing of tumor. "
            "Measure both classes on the same days, and train again."
        )


def _on_the_design(found: Confounding, is_whole_study: bool) -> Iterator[str]:
    """Say what else than the tissue could tell the classes apart.

    Beside the AUC on some targets, that on all would tell how the others were called.
    """
    if is_whole_study and not found.is_confounded:
        tie = " The model does not beat that, but the classes also differ in their bands."
        yield (
            "The instrument's state alone (axis offset, slope, line width, noise and intensity) "
            f"gives a held-out AUC of {found.instrument_auc:.2f}, beside the model's "
            f"{found.model_auc:.2f}.{'' if found.is_beaten else tie}"
        )
    if found.no_patient_has_both:
        yield (
            "No patient has both tumor and healthy spectra, so the model may tell patients apart "
            "and not tissues."
        )
    causes = {"on different days": found.goes_with_day}
    causes["with different instruments or calibrations"] = found.goes_with_instrument
    if how := listing(words for words, holds in causes.items() if holds):
        yield f"Tumor and healthy spectra were measured {how}, which the model may have learned."


def _on_the_labels(model: Model) -> Iterator[str]:
    if model.verdict == "too-little-signal":
        auc = "unknown" if model.label_auc is None else f"{model.label_auc:.2f}"
        why = f"held-out AUC {auc}, under {MIN_AUC}"
        if (model.label_auc or 0) >= MIN_AUC:
            why = "both classes get nearly the same probability"
        are_few = model.healthy.count + model.tumor.count < _FEW_SPECTRA
        advice = " They may simply be too few: grade more targets." if are_few else ""
        yield (
            f"The labels carry too little signal ({why}), so the model gives no probability of "
            f"tumor and no call.{advice}"
        )
    if model.verdict == "clusters-only":
        yield (
            "The k-means clusters have not been shown to match the grades (10 of each class, "
            "85% sensitivity and specificity). Probabilities are of the lipid-poor cluster, "
            "not of tumor, and no call is given."
        )


def _on_the_laser(results: Results, model: Model) -> Iterator[str]:
    if others := results.other_lasers_nm:
        ours, theirs = (
            listing(f"{nm:.0f}" for nm in sorted(own)) for own in (others, model.lasers_nm)
        )
        yield (
            f"The laser wavelength differs: the model was trained at {theirs} nm, and this study "
            f"has spectra taken at {ours} nm. It says nothing of those."
        )


def remarks(results: Results) -> list[str]:
    rows, said = results.rows.values(), []
    if results.model and results.model.settings.validation == "spectrum":
        said.append(
            "Held out one spectrum at a time. This is optimistic: the networks have seen other "
            "spectra of the same patient."
        )
    if results.model and results.model.confounding and results.run and results.run.trained:
        said += _on_the_design(results.model.confounding, not results.left_out)
    said += _on_what_is_omitted(results)
    said += _on_the_importers_word(results)
    if results.decisions_since_training:
        said.append(f"{count(results.decisions_since_training, 'decision')} since training.")
    if seen := sum(bool(row.opinion and row.opinion.source == Source.SEEN) for row in rows):
        said.append(
            f"{count(seen, 'spectrum is', 'spectra are')} left out of the accuracy figures, since "
            "the model was trained on them or on their patient."
        )
    if resized := sum(row.grades.resized for row in rows):
        said.append(
            f"The blind grades of {count(resized, 'target')} are for a field of another size, "
            "since the field setting or a slide's scale was changed afterward."
        )
    said += Hindsight.of(results).in_words()
    said += on_not_waiting(results.snapshot)
    unscored = sum(
        bool(row.target.spectrum and not row.opinion) for row in results.withdrawn.values()
    )
    if unscored and results.run:
        said.append(
            f"The figures still lack {unscored:,} of those, which this model has not scored yet. "
            "Open the study in the window, or export it, to have that done."
        )
    for rollback in results.snapshot.rollbacks:
        doubt = (
            " Who had seen results since then could not be read, so blindness is in doubt."
            if rollback.in_doubt
            else ""
        )
        said.append(
            f"On {rollback.stamp.utc[:10]} the study went back to its backup of "
            f"{rollback.backup_utc[:10]}.{doubt}"
        )
    return said


def _on_what_is_omitted(results: Results) -> Iterator[str]:
    for noun, size in (("target", len(results.rows)), ("map", len(results.maps))):
        whole = len(results.snapshot.targets if noun == "target" else results.snapshot.maps)
        if results.omitted and size < whole:
            yield f"Limited to {size:,} of the study's {count(whole, noun)}."
    omitted, removed = results.omitted, results.snapshot.removed
    if omitted and (omitted.targets & removed.targets.keys() or omitted.maps & removed.maps.keys()):
        yield "Left out here: measurements that were removed after others had seen their results."


def _on_the_importers_word(results: Results) -> Iterator[str]:
    references = (result.reference for result in results.maps.values() if result.reference)
    outlines = {drawn.key for own in references for drawn in own.outlines if drawn.stated}
    grades = sum(row.grades.stated for row in results.rows.values())
    for noun, number in (("grade", grades), ("outline", len(outlines))):
        if number:
            verb = "counts" if number == 1 else "count"
            yield (
                f"{count(number, noun)} imported after scoring {verb} as blind on the importer's "
                "word."
            )
