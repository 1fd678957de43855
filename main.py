"""The entry point. It has the commands that start the window, and core.commands the others."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from core import __version__
from core.commands import erasing, importing, instrument, modeling, packets, reporting
from core.commands.shared import PATH, progress_bar, study_or_packet_argument
from core.errors import UserError
from core.wildcards import expanded

_USUAL_GC = gc.get_threshold()


class Commands(click.Group):
    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """A study with no command is opened, which is how "Open with" starts the program."""
        first = args[0]
        if first not in self.commands and (
            first.lower().endswith(".study") or Path(first).is_file()
        ):
            args = ["open", *args]
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from error


def start_window(path: Path | None = None, demo: bool = False) -> None:
    from gui.preflight import check_display

    check_display()
    from gui.app import run

    # A window lives long, and its garbage holds pictures.
    run(path, demo, once_loaded=lambda: gc.set_threshold(*_USUAL_GC))


@click.group(
    cls=Commands,
    commands=[
        *(importing.import_, importing.watch),
        *(modeling.train, modeling.score, modeling.lock, modeling.unlock),
        *(packets.packet, packets.readers),
        *(reporting.summary, reporting.export_, reporting.report),
        *(erasing.erase, instrument.calibrate_, instrument.inspect_),
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="Raman Review")
@click.pass_context
def commands(context: click.Context) -> None:
    """Review Raman spectra beside H&E slides. For research use only.

    With no command, opens the welcome window, or the STUDY that is named.
    """
    if context.invoked_subcommand is None:
        start_window()


@commands.command("open")
@study_or_packet_argument
def open_(path: Path) -> None:
    """Open a study in the window."""
    from core.study.faults import DamagedStudy, check_is_study

    with suppress(DamagedStudy):  # the window offers a backup
        check_is_study(path)
    start_window(path)


@commands.command()
@click.argument("path", metavar="[STUDY]", type=PATH, required=False)
@click.option("--no-window", is_flag=True, help="Only build it.")
def demo(path: Path | None, no_window: bool) -> None:
    """Open the simulated study, building it the first time."""
    from core.home import demo_path

    path = path or demo_path()
    if not no_window:
        start_window(path, demo=True)
        return
    from core.demo.build import ensure_demo

    with progress_bar() as progress:
        ensure_demo(path, progress)
    click.echo(f"The simulated study is at {path}")


def _collect_as_usual(*_collection: object) -> None:
    """Put off only the first collection, or a long report would pile up its figures."""
    gc.set_threshold(*_USUAL_GC)
    gc.callbacks.remove(_collect_as_usual)


def tune_process() -> None:
    """Spare the process work that does nothing for it. Call before NumPy is loaded."""
    # Searching the libraries for garbage, as they load and on leaving, takes a third of their time.
    gc.set_threshold(500_000)
    gc.callbacks.append(_collect_as_usual)
    atexit.register(gc.freeze)
    # Our own threads fill the cores, and OpenBLAS's would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    tune_process()
    if getattr(sys, "frozen", False):  # the built program is also its own reading process
        import multiprocessing

        multiprocessing.freeze_support()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would give a pipe an encoding that has no minus sign, and not every name.
            stream.reconfigure(encoding="utf-8", errors="replace")
    arguments = expanded(sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:]
    if sys.stderr is not None:
        commands(arguments, "raman-review")
    try:  # the windowed program on Windows has no console to print an error to
        commands(arguments, "raman-review", standalone_mode=False)
    except click.ClickException as error:
        from gui.app import show_error

        show_error(error.format_message())
        sys.exit(error.exit_code)


if __name__ == "__main__":
    main()
