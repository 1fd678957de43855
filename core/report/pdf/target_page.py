"""The page about one target."""

from typing import Any

from reportlab.platypus import Spacer

from core.blinding.grades import same_size
from core.report.pdf import pictures
from core.report.pdf.plots import Plots
from core.report.pdf.text import say, side_by_side, tables
from core.report.spectrum_plot import SpectrumPlot, shading_in_words
from core.report.style import new_figure
from core.results.evidence import Evidence
from core.results.results import Results
from core.review.calls import Call
from core.review.flags import Flag
from core.review.grade_words import grade_name
from core.review.opinion import BIN_RANGES, network_scores
from core.review.worklist import FLAG_WORDS, Row
from core.study.records import Grade
from core.words import decimal, listing

_FIELD_SIDE = 235
_SHARP_PX, _MODEST_PX = 720, 400
_MOST_SHARP = 200


class TargetPages:
    def __init__(
        self,
        results: Results,
        evidence: Evidence,
        plots: Plots,
        slides: pictures.SlideOpener,
        width: float,
        pages: int,
    ) -> None:
        self.results = results
        self.evidence = evidence
        self.plots = plots
        self.slides = slides
        self.width = width
        # Writing a PDF takes several times its size in memory, and fields are most of that.
        self.side_px = _SHARP_PX if pages <= _MOST_SHARP else _MODEST_PX
        figure = new_figure(width / 72, 2.55, fitted=False)
        self.plot = SpectrumPlot(figure, evidence.grid, results.model) if evidence.grid else None

    def page(self, row: Row) -> list[Any]:
        patient = f", patient {row.patient}" if row.patient else ""
        story = [
            say(f"Target {row.target.label}{patient}", "section", bookmark=1),
            say(self._where(row), "caption"),
        ]
        if row.slide and row.slide.mpp:
            settings, rest = self.results.snapshot.settings, self.width - _FIELD_SIDE - 12
            legend = (
                f"Square: the {settings.field_um:g} µm field. Circle: the {settings.spot_um:g} µm "
                "laser spot."
            )
            left = [
                pictures.field(self.slides, row, settings, _FIELD_SIDE, self.side_px),
                Spacer(1, 2),
                say(legend, "caption"),
            ]
            story.append(side_by_side(left, self._opinion(row, rest), [_FIELD_SIDE + 12, rest]))
        else:
            story += self._opinion(row, self.width * 0.6)
        return [*story, *self._spectrum(row), *self._grades(row), *self._decision(row)]

    def _where(self, row: Row) -> str:
        details = row.target.details
        parts = [details.specimen, details.margin and f"{details.margin} margin", details.tissue]
        if row.slide and row.position:
            parts.append(f"{row.slide.name} at {row.position.x_px:.0f}, {row.position.y_px:.0f} px")
            parts.append("position approximate" if row.position.approximate else "")
            parts.append("" if row.slide.mpp else "the slide has no scale, so no field is shown")
        elif self.results.snapshot.slides:
            parts.append("not placed on a slide")
        return " · ".join(filter(None, parts))

    def _opinion(self, row: Row, width: float) -> list[Any]:
        opinion, model, story = row.opinion, self.results.model, []
        if opinion and opinion.problem:
            story.append(say(Call.NONE.words, "answer"))
        elif opinion and model:
            if opinion.bin:
                story.append(say(Call.of(opinion.call).words, "answer"))
                origin = (
                    f"Probability of tumor {decimal(opinion.p_tumor)}, in the range "
                    f"{BIN_RANGES[opinion.bin]}, from the {model.p_tumor_source}"
                )
                story.append(say(f"{origin}; {self.results.provenance(opinion)}.", "caption"))
            else:
                story.append(say(f"Probability of {model.classes[1]}; no call is made", "heading"))
            rows: list[list[Any]] = []
            for heading, group in network_scores(opinion).items():
                rows.append([f"{heading}:", "", "", ""])
                for score in group:
                    spread = pictures.spread(score.repeats, opinion.threshold)
                    rows.append([score.title, spread, decimal(score.mean), decimal(score.v_ra)])
            story += tables(["Score", "Repeats, 0 to 1", "Mean", "Spread\n(V_RA)"], rows, width)
            if opinion.v_er is not None and model.thresholds:
                verb = "disagree" if Flag.DISAGREEMENT in row.flags else "differ no more than usual"
                limit = decimal(model.thresholds.v_er_sigma)
                story.append(
                    say(f"The networks {verb} (V_ER {decimal(opinion.v_er)}, limit {limit}).")
                )
        return story + [
            say(f"⚑ {FLAG_WORDS[flag].capitalize()}: {sentence}", "caption")
            for flag, sentence in row.flags.items()
        ]

    def _spectrum(self, row: Row) -> list[Any]:
        processed = self.evidence.processed(row.target.spectrum) if row.target.spectrum else None
        if processed is None or self.plot is None:
            return [say("This target has no usable spectrum.", "caption")]
        self.plot.show(processed.values, processed.problem, residual=self.evidence.residual(row))
        model = self.results.model
        caption = [say(shading_in_words(model), "caption")] if model else []
        return [Spacer(1, 3), self.plots.add(self.plot.figure), *caption]

    def _graders(self, grade: Grade) -> str:
        names = self.results.snapshot.readers
        if grade.together:
            return f"consensus of {listing(names[key] for key in grade.together)}"
        return names[grade.stamp.reader]

    def _grades(self, row: Row) -> list[Any]:
        undone = {grade.undoes for grade in row.target.grades}
        rows = [
            [
                grade_name(grade.value) + (" (undone)" if grade.stamp.seq in undone else ""),
                self._graders(grade),
                grade.stamp.when,
                ("blind" if grade.blind else "after unblinding")
                + (" on the importer's word" if grade.stated else "")
                + (", imported" if grade.spectrum_shown is None else "")
                + (
                    ""
                    if same_size(grade, self.results.snapshot)
                    else ", for a field of another size"
                ),
            ]
            for grade in row.target.grades
            if grade.undoes is None
        ]
        reference = grade_name(row.grades.reference) or "none"
        heading = say(f"Grades (reference: {reference})", "heading")
        return [
            heading,
            *(
                tables(["Grade", "Reader", "Time", "Given"], rows, self.width)
                or [say("Not graded.")]
            ),
        ]

    def _decision(self, row: Row) -> list[Any]:
        decision = row.grades.adjudication
        if decision is None:
            return [say("Decision: none yet", "heading")]
        outcome = "excluded" if decision.excluded else f"final grade {grade_name(decision.final)}"
        by = self.results.snapshot.readers[decision.stamp.reader]
        story = [
            say(f"Decision: {outcome}", "heading"),
            say(f"{by}, {decision.stamp.when}. Reason: {decision.reason}."),
        ]
        if row.reopened:
            story.append(say(f"{row.reopened} It awaits a second look."))
        return story + ([say(f"Note: {decision.note}")] if decision.note else [])
