"""The commands that look at an instrument's files, without a study."""

import json
from pathlib import Path

import click

from core.commands.shared import (
    PATH,
    calibration_option,
    json_option,
    laser_option,
)


@click.command("calibrate")
@click.argument("file", type=PATH)
@click.option(
    "--material",
    type=click.Choice(["acetaminophen", "polystyrene", "cyclohexane"], case_sensitive=False),
    required=True,
    help="What FILE is a spectrum of.",
)
@click.option(
    "--glass",
    type=PATH,
    metavar="FILE",
    help="A spectrum of NIST SRM 2241, to correct the detector's response. For 785 nm only.",
)
@click.option("--save", type=PATH, metavar="OUT.json", required=True, help="For --calibration.")
def calibrate_(file: Path, material: str, glass: Path | None, save: Path) -> None:
    """Find an instrument's true axis from its spectrum of a standard."""
    from core.report.calibration import calibration_lines
    from core.spectra.calibration.calibrating import calibrate
    from core.spectra.calibration.record import save_calibration

    calibration = calibrate(file, material, glass).calibration
    save_calibration(calibration, save)
    click.echo("\n".join([*calibration_lines(calibration), f"Saved the calibration to {save}"]))


@click.command("inspect")
@click.argument("file", type=PATH)
@laser_option
@calibration_option
@json_option
def inspect_(file: Path, laser_nm: float | None, calibration: Path | None, as_json: bool) -> None:
    """Show what is read from a spectrum file or a slide."""
    from core.importing.inspection import inspect
    from core.spectra.readers.conversion import Conversion

    facts = inspect(file, Conversion.of(laser_nm, calibration))
    lines = (
        f"{name}: {'unknown' if value is None else f'{value:.10g}'}"
        for name, value in facts.items()
    )
    click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(lines))
