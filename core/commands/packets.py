"""The commands for readers: sending one a packet, merging it, and naming those to wait for."""

from collections.abc import Sequence
from pathlib import Path

import click

from core.commands.shared import PATH, progress_bar, study_argument


@click.command()
@study_argument
@click.argument("folder", type=PATH)
@click.option("--reader", metavar="NAME", required=True, help="Who is to read it.")
@click.option(
    "--patient",
    "patients",
    metavar="ID",
    multiple=True,
    help="Only this patient. By default, all on whom the reader has blind work left.",
)
@click.option("--no-slides", is_flag=True, help="Leave the slides out, for a reader who has them.")
@click.option(
    "--uncleaned-slides",
    is_flag=True,
    help="Send slides that cannot be cleaned as they are. Their files can name the patient.",
)
@click.option("--wait", is_flag=True, help="Make the reader a planned one, whom results wait for.")
def packet(
    path: Path,
    folder: Path,
    reader: str,
    patients: tuple[str, ...],
    no_slides: bool,
    uncleaned_slides: bool,
    wait: bool,
) -> None:
    """Write FOLDER, with fields and margins for a reader elsewhere. import merges it again."""
    from core.actions.recovery import open_study
    from core.packets.contents import patients_named
    from core.packets.slide_files import Sending
    from core.packets.writing import write_packet
    from core.study.records import COMMAND_LINE_READER

    if no_slides and uncleaned_slides:
        raise click.UsageError("Give only one of --no-slides and --uncleaned-slides.")
    sending = Sending.NONE if no_slides else Sending.ALL if uncleaned_slides else Sending.CLEANED
    with open_study(path) as study, progress_bar() as progress:
        chosen = patients_named(study, patients) if patients else None
        written = write_packet(
            study, COMMAND_LINE_READER, folder, reader, chosen, sending, wait, progress
        )
    first = f"Wrote {written.path}, with {written.contents.in_words}."
    click.echo("\n".join([first, *written.notes]))


def merge_packets(path: Path, files: Sequence[Path]) -> None:
    """Merge each in turn, once all have been read and found to be this study's."""
    from core.actions.recovery import open_study
    from core.packets.merging import merge, preview
    from core.packets.returned import read_packet
    from core.study.records import IMPORT_READER

    packets = list(map(read_packet, files))
    with open_study(path) as study:
        for returned in packets[1:]:
            preview(study, IMPORT_READER, returned)
        for returned in packets:
            outcome = merge(study, IMPORT_READER, returned)
            said = [outcome.summary(is_done=True), *outcome.problems, *outcome.notes]
            click.echo("\n".join(said))


@click.command()
@study_argument
@click.option("--add", metavar="NAME", multiple=True, help="Have results wait for this reader.")
@click.option("--remove", metavar="NAME", multiple=True, help="Wait no longer. The report says so.")
def readers(path: Path, add: tuple[str, ...], remove: tuple[str, ...]) -> None:
    """List the planned readers, whom results wait for, or change them."""
    from core.actions.planned_readers import change_planned
    from core.actions.recovery import open_study
    from core.blinding.waiting import awaited_names, waiting_among, waiting_in_words
    from core.study.records import COMMAND_LINE_READER
    from core.study.store import Study

    with open_study(path) if add or remove else Study(path, write=False) as study:
        if add or remove:
            change_planned(study, COMMAND_LINE_READER, add, remove)
        snapshot = study.snapshot
    click.echo(f"Planned readers: {awaited_names(snapshot, snapshot.plan.readers) or 'none'}.")
    waiting = waiting_among(snapshot, snapshot.measurements())
    for reader in snapshot.plan.readers:
        if own := {which: frozenset([reader]) for which in waiting if reader in waiting[which]}:
            click.echo(waiting_in_words(snapshot, own))
