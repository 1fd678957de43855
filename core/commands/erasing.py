"""The command for withdrawn consent."""

from pathlib import Path

import click

from core.commands.shared import progress_bar, study_or_packet_argument


@click.command()
@study_or_packet_argument
@click.option("--patient", metavar="ID", required=True, help="Who has withdrawn consent.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def erase(path: Path, patient: str, yes: bool) -> None:
    """Erase a patient for good, from the study and its automatic backups."""
    from core.actions import erasing
    from core.actions.recovery import open_study
    from core.study.records import COMMAND_LINE_READER

    with open_study(path) as study:
        key = erasing.patient_named(study, patient)
        if not yes:
            click.confirm(f"{erasing.question(study, key)}\n\nErase?", abort=True)
        with progress_bar() as progress:
            click.echo("\n".join(erasing.erase_patient(study, COMMAND_LINE_READER, key, progress)))
