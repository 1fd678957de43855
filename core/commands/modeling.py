"""The commands that give a study its model."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from core.commands.shared import PATH, progress_bar, study_argument
from core.errors import UserError

if TYPE_CHECKING:
    from core.study.store import Study


def _print_totals(study: "Study") -> None:
    from core.report.by_command import released
    from core.report.summary import summary_lines
    from core.results.reading import read_results

    click.echo("\n".join(summary_lines(released(read_results(study)), each_map=False)))


@click.command()
@study_argument
@click.option(
    "--labels", type=click.Choice(["grades", "kmeans"]), default="grades", show_default=True
)
@click.option(
    "--validation",
    type=click.Choice(["patient", "spectrum"]),
    default="patient",
    show_default=True,
    help="What is held out. By spectrum is optimistic.",
)
@click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N")
@click.option(
    "--splits",
    type=click.IntRange(0, 1000),
    default=0,
    metavar="N",
    help="Test the sensitivity map on N splits into halves; 100 is usual.",
)
@click.option(
    "--headline",
    type=click.Choice(["combined", "papers"]),
    default="combined",
    show_default=True,
    help="Which score is P(tumor). K-means labels always take the papers'.",
)
@click.option(
    "--sensitivity",
    type=float,
    metavar="PERCENT",
    help="Choose the threshold that finds this share of the tumors, such as 95. 0 fixes it again.",
)
@click.option(
    "--margin-sensitivity",
    type=float,
    metavar="PERCENT",
    help="Choose the threshold that finds this share of the positive margins instead.",
)
@click.option("--tissue", metavar="TEXT", help="What the model is for, such as breast.")
@click.option("--name", default="", help="What reports call the model.")
@click.option("--save", type=PATH, metavar="MODEL", help="Also save the model to this file.")
@click.option(
    "--trust-axis", is_flag=True, help="Train even if the spectra show no band of tissue."
)
def train(
    path: Path,
    labels: Literal["grades", "kmeans"],
    validation: Literal["patient", "spectrum"],
    seed: int,
    splits: int,
    headline: Literal["combined", "papers"],
    sensitivity: float | None,
    margin_sensitivity: float | None,
    tissue: str | None,
    name: str,
    save: Path | None,
    trust_axis: bool,
) -> None:
    """Train the networks, and score every target held out."""
    from dataclasses import replace

    from core.actions.recovery import open_study
    from core.scoring.training import settings_to_keep, train_study
    from core.spectra.tissue_bands import NoTissueBands
    from core.study.model_file import check_model_path, save_model
    from core.study.records import COMMAND_LINE_READER

    by_margin = margin_sensitivity is not None
    if by_margin and sensitivity is not None:
        raise click.UsageError("Give only one of --sensitivity and --margin-sensitivity.")
    wanted = margin_sensitivity if by_margin else sensitivity
    if save:
        check_model_path(save)
    with open_study(path) as study:
        settings = replace(
            settings_to_keep(study, labels, wanted, tissue, by_margin),
            labels=labels,
            validation=validation,
            seed=seed,
            headline=headline,
        )
        with progress_bar() as progress:
            try:
                model = train_study(
                    study,
                    COMMAND_LINE_READER,
                    settings,
                    splits,
                    progress,
                    name,
                    trust_axis=trust_axis,
                )
            except NoTissueBands as doubt:
                raise UserError(
                    f"{doubt} To train on them as they are, add --trust-axis."
                ) from None
        _print_totals(study)
    if save:
        save_model(model, save)
        click.echo(f"Saved the model to {save}")


@click.command()
@study_argument
@click.option(
    "--model", "model_path", type=PATH, metavar="MODEL", required=True, help="A saved model."
)
def score(path: Path, model_path: Path) -> None:
    """Score a study with a saved model."""
    from core.actions.recovery import open_study
    from core.scoring.scoring import score_study
    from core.study.model_file import load_model
    from core.study.records import COMMAND_LINE_READER

    model = load_model(model_path)
    with open_study(path) as study:
        with progress_bar() as progress:
            score_study(study, COMMAND_LINE_READER, model, progress)
        _print_totals(study)


@click.command()
@study_argument
def lock(path: Path) -> None:
    """Freeze the model and its threshold. Patients who come afterwards validate it."""
    from core.actions.locking import lock_model
    from core.actions.recovery import open_study
    from core.report.locks import what_locking_does
    from core.results.reading import read_results
    from core.study.records import COMMAND_LINE_READER

    with open_study(path) as study:
        before = read_results(study)
        lock_model(study, COMMAND_LINE_READER)
        click.echo("\n".join(["The model is locked.", *what_locking_does(before)]))


@click.command()
@study_argument
@click.option("--reason", metavar="TEXT", required=True, help="Why. The report gives it.")
def unlock(path: Path, reason: str) -> None:
    """Allow another model again. This is logged, and the report says so."""
    from core.actions.locking import unlock_model
    from core.actions.recovery import open_study
    from core.report.locks import WHAT_UNLOCKING_DOES
    from core.study.records import COMMAND_LINE_READER

    with open_study(path) as study:
        unlock_model(study, COMMAND_LINE_READER, reason)
    click.echo(f"The model is unlocked. {WHAT_UNLOCKING_DOES}")
