"""python -m tests.benchmarks [NAME...] prints each figure beside its baseline."""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

NAMES = (
    "readers",
    "panel",
    "training",
    "accuracy",
    "preprocessing",
    "maps",
    "commands",
    "report",
    "slide",
    "map_view",
    "window",
    "watching",
    "scaling",
    "store",
)

if __name__ == "__main__":
    chosen = sys.argv[1:] or NAMES
    if len(chosen) > 1:  # each in its own process, so that one's memory is not another's
        sys.exit(
            max(subprocess.call([sys.executable, "-m", "tests.benchmarks", n]) for n in chosen)
        )
    with tempfile.TemporaryDirectory() as folder:
        importlib.import_module(f"tests.benchmarks.{chosen[0]}").run(Path(folder))
