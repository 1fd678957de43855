"""The commands that bring files into a study."""

from collections.abc import Collection
from pathlib import Path

import click

from core.commands.packets import merge_packets
from core.commands.shared import (
    PATH,
    calibration_option,
    laser_option,
    progress_bar,
    study_argument,
)


def pairs(option: str, given: tuple[str, ...], allowed: Collection[str]) -> dict[str, str]:
    """Each NAME=VALUE of an option that can be repeated."""
    split = [text.rpartition("=") for text in given]
    spelled = {value.casefold(): value for value in allowed}
    if not all(name and value.casefold() in spelled for name, _, value in split):
        values = ", ".join(filter(None, allowed))
        raise click.UsageError(f"{option} takes a name, then =, then one of: {values}.")
    return {name: spelled[value.casefold()] for name, _, value in split}


@click.command("import")
@study_argument
@click.argument("files", metavar="FILE...", type=PATH, nargs=-1, required=True)
@click.option("--patient", metavar="ID", default="", help="For whatever names no patient itself.")
@click.option(
    "--patients-from-folders", is_flag=True, help="Take each file's patient from its folders."
)
@click.option(
    "--patients-from-names", is_flag=True, help="Take it from the start of the file's name."
)
@click.option("--no-patients", is_flag=True, help="The folders only look like patients' ids.")
@click.option(
    "--same-number",
    type=click.Choice(["one-patient", "two-patients"]),
    help="What 101T and 101N are, or cancer/01 and healthy/01.",
)
@click.option(
    "--labels-from-folders", is_flag=True, help="Grade each spectrum by its folder: tumor, normal."
)
@click.option(
    "--label",
    "labels",
    metavar="WORD=MEANING",
    multiple=True,
    help="Read a label as tumor, normal, a quintile, or none for no grade: adenoma=tumor.",
)
@click.option("--replace", is_flag=True, help="Replace what differs from the study's own.")
@click.option(
    "--graded-blind",
    is_flag=True,
    help="State that the grades or margin histology were given without seeing any result.",
)
@click.option(
    "--reader", metavar="NAME", default="", help="Who gave them, where a table does not say."
)
@click.option("--map", "maps", is_flag=True, help="Import spectra with positions as a map.")
@click.option(
    "--step-um",
    type=click.FloatRange(0.01, 100_000),
    metavar="MICRONS",
    help="From point to point, for a map whose file has no positions.",
)
@laser_option
@calibration_option
@click.option(
    "--role",
    "roles",
    metavar="FILE=ROLE",
    multiple=True,
    help="Take a file as target, map, background, contaminant, axis, slide or photo, or skip it: "
    "a*.txt=skip.",
)
@click.option(
    "--column",
    "columns",
    metavar="HEADER=NAME",
    multiple=True,
    help="Read a table's column as another: Sample=target. With no name, leave it out.",
)
@click.option(
    "--class",
    "classes",
    metavar="NAME=CLASS",
    multiple=True,
    help='Say what a class from QuPath means: "Paget=in situ". The study remembers it.',
)
@click.option(
    "--scene",
    type=click.IntRange(0),
    metavar="NUMBER",
    help="The scene of a .czi that a QuPath file was drawn on; 0 for all together.",
)
@click.option(
    "--unnamed-points", is_flag=True, help="Take QuPath's points that share a name as new targets."
)
def import_(
    path: Path,
    files: tuple[Path, ...],
    patient: str,
    patients_from_folders: bool,
    patients_from_names: bool,
    no_patients: bool,
    same_number: str | None,
    labels_from_folders: bool,
    labels: tuple[str, ...],
    replace: bool,
    graded_blind: bool,
    reader: str,
    maps: bool,
    step_um: float | None,
    laser_nm: float | None,
    calibration: Path | None,
    roles: tuple[str, ...],
    columns: tuple[str, ...],
    classes: tuple[str, ...],
    scene: int | None,
    unnamed_points: bool,
) -> None:
    """Import tables, spectra, slides, QuPath points and folders. Creates STUDY if need be.

    A packet's .study that has come back from its reader is merged.
    """
    from core.packets.returned import is_study_file

    if any(map(is_study_file, files)):
        if not all(map(is_study_file, files)):
            raise click.UsageError("Import packets by themselves, and other files afterwards.")
        if patient or reader or replace or graded_blind:
            raise click.UsageError(
                "A packet names its own reader and patients, and takes no options."
            )
        merge_packets(path, files)
        return
    from core.importing.apply import import_files
    from core.importing.case_tables import CASE_ROLES
    from core.importing.columns import ROLES
    from core.importing.entries import Options, Role, SameNumber
    from core.importing.label_words import MEANINGS
    from core.slides.shapes import Category
    from core.spectra.readers.conversion import Conversion

    if bool(patient) + patients_from_folders + patients_from_names + no_patients > 1:
        raise click.UsageError(
            "Give only one of --patient, --patients-from-folders, --patients-from-names and "
            "--no-patients."
        )
    meanings = pairs("--label", labels, MEANINGS)
    options = Options(
        patient=patient,
        patients_from_folders=patients_from_folders,
        patients_from_names=patients_from_names,
        no_patients=no_patients,
        same_number=SameNumber(same_number) if same_number else None,
        labels_from_folders=labels_from_folders,
        words={word.strip().lower(): MEANINGS[meant] for word, meant in meanings.items()},
        replace=replace,
        graded_blind=graded_blind,
        reader=reader,
        maps=maps,
        step_um=step_um,
        classes={
            name: Category(category)
            for name, category in pairs("--class", classes, list(Category)).items()
        },
        scene=scene,
        unnamed_points=unnamed_points,
        conversion=Conversion.of(laser_nm, calibration),
        roles={name: Role(role) for name, role in pairs("--role", roles, list(Role)).items()},
        columns=pairs("--column", columns, (*ROLES, *CASE_ROLES, "")),
    )
    with progress_bar() as progress:
        done = import_files(path, files, options, progress)
    click.echo("\n".join([done.summary(done=True), *done.notes]))


@click.command()
@study_argument
@click.argument("folder", type=PATH)
@click.option("--patient", metavar="ID", default="", help="Whose spectra are being measured.")
@click.option(
    "--model", "model_path", type=PATH, metavar="MODEL", help="A saved model, to replace STUDY's."
)
@click.option("--reader", metavar="NAME", help="Who watches, and so is unblinded for the targets.")
@laser_option
@calibration_option
def watch(
    path: Path,
    folder: Path,
    patient: str,
    model_path: Path | None,
    reader: str | None,
    laser_nm: float | None,
    calibration: Path | None,
) -> None:
    """Import and score each spectrum as it is saved in FOLDER, until Ctrl+C."""
    from core.importing.watching.folder import list_folder

    present = list_folder(folder)  # at once, so that what comes during the start counts as new
    from core.importing.entries import Options
    from core.importing.watching.console import watch_in_console
    from core.spectra.readers.conversion import Conversion
    from core.study.model_file import load_model

    options = Options(patient=patient, conversion=Conversion.of(laser_nm, calibration))
    model = load_model(model_path) if model_path else None
    watch_in_console(path, reader, folder, present, options, model, click.echo)
