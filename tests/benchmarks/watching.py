"""From the closing of a watched file to its call."""

import subprocess
import sys
import time
from statistics import median

from core.demo.instrument import Instrument
from tests.benchmarks import studies
from tests.benchmarks.timing import ROOT, command, say


def watch(study, name):
    (exports := study.with_name("exports")).mkdir()
    instrument, times = Instrument(exports, seed=0), []
    line = [sys.executable, "main.py", "watch", study, exports, "--patient", "Benchmark"]
    with subprocess.Popen(line, cwd=ROOT, stdout=subprocess.PIPE) as watching:
        next(watching.stdout)
        for _ in range(20):
            file, start = instrument.measure(), time.perf_counter()
            next(said for said in watching.stdout if said.startswith(f"{file.stem}:".encode()))
            times.append(time.perf_counter() - start)
        watching.terminate()
    by_hand = command("import", study, instrument.measure(), "--patient", "Benchmark")
    say(
        f"From a watched file to its call, {name}",
        f"median {median(times):.2f} s, first {times[0]:.2f} s, slowest {max(times):.2f} s "
        "(goal: under 1 s)",
        f"{by_hand:.1f} s to import one file by command",
    )


def run(folder):
    watch(studies.demo(folder), "in the demo")
    watch(studies.crowded(folder), f"with {studies.CROWD:,} targets")
