"""python -m tests.benchmarks [NAME...] prints each figure beside its baseline."""

import compileall
import importlib
import os
import sys
import tempfile
from pathlib import Path
from subprocess import call
from time import perf_counter

from tests.benchmarks.studies import SHARED
from tests.benchmarks.timing import ROOT

NAMES = (
    "commands",
    "launch",
    "window",
    "pages",
    "watching",
    "maps",
    "preprocessing",
    "map_view",
    "outline",
    "training",
    "slide",
    "readers",
    "store",
    "panel",
    "scaling",
)
"""`accuracy`, `gate`, `report` and `validation` take long, and run only if they are named."""


def run_apart(name):
    """In a process of its own, so that one's memory is not another's."""
    start = perf_counter()
    status = call([sys.executable, "-m", "tests.benchmarks", name])
    print(
        f"({name} {'FAILED after' if status else 'took'} {perf_counter() - start:.0f} s)",
        flush=True,
    )
    return status


if __name__ == "__main__":
    for package in ("core", "gui"):  # as installing does, so that no command is timed compiling
        compileall.compile_dir(ROOT / package, quiet=1)
    # `commands` goes first, since it times the building of the demo that others use.
    chosen = sorted(sys.argv[1:] or NAMES, key=lambda name: name != "commands")
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault(SHARED, tempfile.mkdtemp(dir=folder))
        if len(chosen) > 1:
            sys.exit(any(list(map(run_apart, chosen))))
        importlib.import_module(f"tests.benchmarks.{chosen[0]}").run(Path(folder))
