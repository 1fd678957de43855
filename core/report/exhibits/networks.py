"""Exhibits of how the networks vary and disagree."""

import warnings

import numpy as np
from matplotlib.figure import Figure

from core.models import classifiers
from core.models.model import Thresholds
from core.models.panel import NAMES
from core.models.papers import SPECTRUM
from core.report import colors
from core.report.exhibits.base import (
    Exhibit,
    ExhibitInputs,
    Links,
    NotApplicable,
    Table,
    columns,
    dots,
    legend_above,
)
from core.results.runs import Run
from core.review.grade_words import grade_name
from core.review.opinion import Opinion
from core.review.query import Query, State
from core.review.worklist import FLAG_WORDS, Row
from core.words import decimal

_V_RA = "Unsteadiness (V_RA)"


def _scored(inputs: ExhibitInputs) -> tuple[list[Row], list[Opinion]]:
    pairs = [(r, r.opinion) for r in inputs.rows if r.opinion and not r.opinion.problem]
    if not pairs:
        raise NotApplicable("No target has a probability.")
    return [row for row, _ in pairs], [opinion for _, opinion in pairs]


def network_title(name: str) -> str:
    """Name a network in words, and then by the papers' letters."""
    title = classifiers.named(name).title.removesuffix(" network")
    return title if name == SPECTRUM else f"{title} ({name})"


def _ids(rows: list[Row]) -> dict[str, list[str]]:
    return {"target": [row.target.label for row in rows], "patient": [row.patient for row in rows]}


def _headline(run: Run, row: Row) -> float | None:
    opinion = run.opinion_of(row.target)
    return opinion.headline if opinion else None


def grades_against_kmeans(inputs: ExhibitInputs) -> Exhibit:
    latest = {run.model.settings.labels: run for run in inputs.runs}
    for labels, missing in (("grades", "grades"), ("kmeans", "k-means")):
        if labels not in latest:
            raise NotApplicable(
                f"This compares two models, and none has been trained here with {missing} labels."
            )
    found = [
        (r, _headline(latest["grades"], r), _headline(latest["kmeans"], r)) for r in inputs.rows
    ]
    both = [(row, x, y) for row, x, y in found if x is not None and y is not None]
    rows = [row for row, _, _ in both]
    x, y = (np.array([point[index] for point in both]) for index in (1, 2))

    def draw(figure: Figure) -> Links:
        axes, links = figure.add_subplot(), Links()
        axes.plot([0, 1], [0, 1], color=colors.FAINT, lw=0.6, ls=":")
        grades = np.array([row.grades.reference for row in rows], float)
        for name, chosen, color, marker in (
            ("other targets", (grades != 0) & (grades != 100), colors.GRAY, "s"),
            ("graded 0% tumor", grades == 0, colors.HEALTHY, "o"),
            ("graded 100% tumor", grades == 100, colors.TUMOR, "^"),
        ):
            chosen_rows = [rows[index] for index in np.flatnonzero(chosen)]
            dots(
                axes,
                x[chosen],
                y[chosen],
                chosen_rows,
                links,
                color=color,
                marker=marker,
                label=name,
            )
        axes.set_xlabel("Probability of tumor, trained on grades")
        axes.set_ylabel("Probability of lipid-poor cluster,\ntrained on k-means")
        legend_above(figure, axes)
        return links

    return Exhibit(
        "Each target under the latest model of each kind: points far from the diagonal are where "
        "the spectra's own clusters and the grades part ways.",
        columns(_ids(rows) | {"p_trained_on_grades": x, "p_trained_on_kmeans": y}),
        draw,
    )


def v_ra_against_probability(inputs: ExhibitInputs) -> Exhibit:
    model, (rows, opinions) = inputs.model, _scored(inputs)
    if not model.panel:
        raise NotApplicable(f"No band network has all its bands inside {model.grid}.")
    p = {name: np.array([o.means[name] for o in opinions]) for name in model.panel}
    v_ra = {name: np.array([o.v_ra[name] for o in opinions]) for name in model.panel}

    def draw(figure: Figure) -> Links:
        links, panels = Links(), figure.subplots(1, len(p), sharey=True, squeeze=False)[0]
        for axes, name in zip(panels, p, strict=True):
            dots(axes, p[name], v_ra[name], rows, links, color=colors.HEALTHY, s=11)
            if len(np.unique(p[name])) > 12:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")  # of points bunched at 0 and 1
                    curve = np.polynomial.Polynomial.fit(p[name], v_ra[name], 5).linspace()
                axes.plot(*curve, color=colors.INK, label="fifth-order fit", zorder=4)
            mean, sigma = v_ra[name].mean(), v_ra[name].std()
            if limits := model.thresholds:
                index = NAMES.index(name)
                mean, sigma = limits.v_ra_mean[index], limits.v_ra_sigma[index]
                axes.axhline(limits.v_ra_limit(index), color=colors.TUMOR, label="flagged above")
            axes.axhline(mean + sigma, color=colors.FAINT, ls="--", lw=0.9, label="mean + 1σ")
            axes.set(
                title=network_title(name), xlabel=f"Probability of {model.classes[1]}", xlim=(0, 1)
            )
        panels[0].set(ylabel=_V_RA, ylim=(0, 1.1 * max(0.002, *(v.max() for v in v_ra.values()))))
        legend_above(figure, panels[0])
        return links

    data = {f"p_{n.lower()}": p[n] for n in p} | {f"v_ra_{n.lower()}": v_ra[n] for n in p}
    return Exhibit(
        "How much a network's ten repeats differ on a target (V_RA). That is normally highest "
        "where the network is undecided.",
        columns(_ids(rows) | data),
        draw,
        2.8,
    )


def _thresholds(inputs: ExhibitInputs) -> Thresholds:
    model = inputs.model
    if model.thresholds is None:
        raise NotApplicable(
            "Disagreement (V_ER) needs all three band networks, and this model lacks the bands for "
            f"some of them: its spectra cover {model.grid}."
        )
    return model.thresholds


def v_ra_against_v_er(inputs: ExhibitInputs) -> Exhibit:
    limits, (rows, opinions) = _thresholds(inputs), _scored(inputs)
    v_er = np.array([opinion.v_er for opinion in opinions], float)
    v_ra = {name: np.array([opinion.v_ra[name] for opinion in opinions]) for name in NAMES}

    def draw(figure: Figure) -> Links:
        links, panels = Links(), figure.subplots(1, 3, sharey=True)
        right = 1.1 * max(v_er.max(), 1.5 * limits.v_er_sigma)
        top = 1.1 * max(*(v.max() for v in v_ra.values()), *map(limits.v_ra_limit, range(3)))
        for index, (axes, name) in enumerate(zip(panels, NAMES, strict=True)):
            zone = limits.v_er_sigma, right
            axes.axvspan(*zone, color=colors.TUMOR, alpha=0.14, lw=0, label="the networks disagree")
            axes.axhspan(
                limits.v_ra_limit(index),
                top,
                fc="none",
                ec=colors.RULE,
                hatch="//",
                lw=0,
                label="this network is unsteady",
            )
            line = limits.v_ra_mean[index] + limits.v_ra_sigma[index]
            axes.axhline(line, color=colors.FAINT, ls="--", lw=0.9, label="mean unsteadiness + 1σ")
            dots(axes, v_er, v_ra[name], rows, links, color=colors.HEALTHY, s=11)
            axes.set(
                title=network_title(name),
                xlabel="Disagreement (V_ER)",
                xlim=(0, right),
                ylim=(0, top),
            )
        panels[0].set_ylabel(_V_RA)
        legend_above(figure, panels[0])
        return links

    return Exhibit(
        "Targets on the right are those on which the three networks disagree, and targets at the "
        "top are those on which one network is unsteady.",
        columns(_ids(rows) | {"v_er": v_er} | {f"v_ra_{n.lower()}": v for n, v in v_ra.items()}),
        draw,
        2.8,
    )


def flagged_table(inputs: ExhibitInputs) -> Exhibit:
    flagged = Query(State.FLAGGED).select(inputs.rows)
    if not flagged:
        raise NotApplicable("No target is flagged.")
    names = [*inputs.model.panel, SPECTRUM] if inputs.results.model else []
    titles = map(network_title, names)
    rows = [
        [
            row.target.label,
            row.patient,
            grade_name(row.grades.reference),
            *(decimal(row.opinion.means.get(name) if row.opinion else None) for name in names),
            decimal(row.v_er),
            ", ".join(words for flag, words in FLAG_WORDS.items() if flag in row.flags),
        ]
        for row in flagged
    ]
    return Exhibit(
        "Every flagged target with each network's probability, in the worklist's order.",
        Table(
            ["Target", "Patient", "Reference", *titles, "Disagreement (V_ER)", "Flags"],
            rows,
            {(place, -1): [row.key] for place, row in enumerate(flagged)},
        ),
    )
