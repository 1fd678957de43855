"""The commands that write out a study's results."""

import json
from functools import partial
from pathlib import Path

import click

from core.commands.shared import (
    PATH,
    json_option,
    progress_bar,
    replace_option,
    study_argument,
    without_waiting_option,
)
from core.errors import UserError


@click.command()
@study_argument
@json_option
@click.option(
    "--width",
    type=click.IntRange(2, 50),
    default=20,
    metavar="POINTS",
    help="Say how many more positive margins a 95% interval this wide needs; 20 by default.",
)
@without_waiting_option
def summary(path: Path, as_json: bool, width: int, without_waiting: bool) -> None:
    """Print counts, flags and accuracy."""
    from core.report.by_command import summarizing
    from core.report.summary import summary_data, summary_lines

    with summarizing(path, partial(click.echo, err=True), without_waiting) as results:
        text = json.dumps(summary_data(results, width), indent=2) if as_json else None
        click.echo(text or "\n".join(summary_lines(results, width=width)))


@click.command("export")
@study_argument
@click.argument("out", type=PATH)
@click.option("--maps", is_flag=True, help="Write a row per point of every map instead, to .csv.")
@click.option("--margins", is_flag=True, help="Write a row per margin instead, to .csv or .xlsx.")
@replace_option
@without_waiting_option
def export_(
    path: Path, out: Path, maps: bool, margins: bool, replace: bool, without_waiting: bool
) -> None:
    """Write a row per target to .csv or .xlsx, or the fields to .geojson for QuPath."""
    from core.actions.recovery import open_study
    from core.report.by_command import exported, record_disclosure, results_to_write
    from core.report.export import export, export_paths
    from core.report.map_export import export_maps
    from core.report.margin_export import export_margins, shown_by_margins

    if maps and margins:
        raise click.UsageError("Give only one of --maps and --margins.")
    with open_study(path) as study, progress_bar() as progress:
        results = results_to_write(study, without_waiting)
        if maps:
            said = [*export_maps(study, results, out, progress, replace), f"Wrote {out}"]
            shown = [result.record for result in results.maps.values()]
            said += record_disclosure(study, shown, "an export")
        elif margins:
            said = [*export_margins(study, results, out, replace), f"Wrote {out}"]
            said += record_disclosure(study, shown_by_margins(results), "an export")
        else:
            agreed = export_paths(results, out) if replace else ()
            said = [f"Wrote {file}" for file in export(study, results, out, progress, agreed)]
            said += record_disclosure(study, exported(results, out), "an export")
            if results.maps:
                said.append("The maps are not in it. Export their points with --maps.")
        click.echo("\n".join([*results.warnings, *said]))


@click.command()
@study_argument
@click.argument("out", metavar="OUT.pdf", type=PATH)
@click.option("--patient", metavar="ID", help="Write this patient's case report.")
@click.option("--full", is_flag=True, help="Add a page per target, and all the study's figures.")
@click.option("--signed", is_flag=True, help="With --patient: the report as it was last signed.")
@click.option(
    "--signed-version",
    type=click.IntRange(min=1),
    metavar="N",
    help="Like --signed, for an earlier version. The first is 1.",
)
@click.option("--coded", is_flag=True, help="Replace names; leave out notes and whole slides.")
@click.option(
    "--paper",
    type=click.Choice(["A4", "Letter"], case_sensitive=False),
    default="A4",
    show_default=True,
)
@replace_option
@without_waiting_option
def report(
    path: Path,
    out: Path,
    patient: str | None,
    full: bool,
    signed: bool,
    signed_version: int | None,
    coded: bool,
    paper: str,
    replace: bool,
    without_waiting: bool,
) -> None:
    """Write a PDF report on the study, or on one patient's case."""
    from core.actions.recovery import open_study
    from core.report.by_command import (
        record_disclosure,
        reported,
        results_to_write,
    )
    from core.report.pdf.document import write_report
    from core.report.pdf.options import FULL, ReportOptions, patient_named
    from core.report.pdf.signed import write_as_signed
    from core.results.cases.answer import by_the_present_model
    from core.results.cases.case import Case
    from core.results.cases.signature import Status

    signed = signed or signed_version is not None
    if signed and (patient is None or full or coded):
        raise UserError("--signed needs --patient, and goes with neither --full nor --coded.")
    with open_study(path) as study, progress_bar() as progress:
        results = results_to_write(study, without_waiting, patient)
        scope = None if patient is None else patient_named(results, patient)
        case = Case.of(results, scope.key) if scope else None
        shown = reported(case, signed) if case else results.measurements()
        if case and signed:
            write_as_signed(study, case, out, replace, signed_version)
        else:
            options = ReportOptions(scope, FULL if full else None, coded, paper)
            write_report(study, results, out, options, progress, replace)
        said = results.warnings
        if case:
            said = [*case.cautions, Status.of(case).in_words, by_the_present_model(case)]
        unrecorded = record_disclosure(study, shown, "a report")
    click.echo("\n".join([*filter(None, said), f"Wrote {out}", *unrecorded]))
