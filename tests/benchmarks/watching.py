"""From the closing of a watched file to its call, in the demo."""

import subprocess
import sys
import time
from statistics import median

from core.demo.instrument import Instrument
from tests.benchmarks.timing import ROOT, command, say


def run(folder):
    demo, exports = folder / "demo.study", folder / "exports"
    command("demo", demo, "--no-window")
    exports.mkdir()
    instrument, times = Instrument(exports, seed=0), []
    line = [sys.executable, "main.py", "watch", demo, exports, "--patient", "Benchmark"]
    with subprocess.Popen(line, cwd=ROOT, stdout=subprocess.PIPE) as watching:
        next(watching.stdout)
        for _ in range(20):
            file, start = instrument.measure(), time.perf_counter()
            next(said for said in watching.stdout if said.startswith(f"{file.stem}:".encode()))
            times.append(time.perf_counter() - start)
        watching.terminate()
    by_hand = command("import", demo, instrument.measure(), "--patient", "Benchmark")
    say(
        "From a watched file to its call",
        f"median {median(times):.2f} s, first {times[0]:.2f} s, slowest {max(times):.2f} s",
        f"{by_hand:.1f} s to import one file by command",
    )
