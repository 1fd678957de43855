"""The arguments, options and progress bar that several commands have."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from core.errors import UserError
from core.progress import Progress


def _refuse_a_packet(_context: click.Context, _parameter: click.Parameter, path: Path) -> Path:
    """A packet's totals would mislead, and its export would show its grades to their sender."""
    from core.study.packet_records import peek

    if peek(path):
        raise UserError(
            f"{path.name} is a packet, and this command takes a study. To merge it, give import "
            "its study first and the packet second. If you are its reader, open it in the window."
        )
    return path


PATH = click.Path(path_type=Path, readable=False)
study_argument = click.argument("path", metavar="STUDY", type=PATH, callback=_refuse_a_packet)
study_or_packet_argument = click.argument("path", metavar="STUDY", type=PATH)
laser_option = click.option(
    "--laser-nm",
    type=float,
    help="The laser's wavelength, for files in nm that do not record it.",
)
calibration_option = click.option(
    "--calibration",
    type=PATH,
    metavar="FILE.json",
    help="Give the spectra the axis, and the response, that calibrate found.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
replace_option = click.option(
    "--replace", is_flag=True, help="Overwrite OUT even if it is not as this study wrote it."
)
without_waiting_option = click.option(
    "--without-waiting",
    is_flag=True,
    help="Include results that wait for planned readers. This is logged and reported.",
)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """On stderr, and only where that is a terminal."""
    from tqdm import tqdm

    layout = "{desc:<34.34} {percentage:3.0f}% {bar}"
    with tqdm(total=1, bar_format=layout, disable=None if sys.stderr else True, leave=False) as bar:

        def report(done: float, doing: str) -> None:
            bar.set_description_str(doing, refresh=False)
            bar.update(min(done, 1) - bar.n)

        yield report
