"""Ten times the spectra, in every format that holds many."""

import time

import numpy as np

from core.spectra.readers.detect import read_scans
from tests.benchmarks.timing import say
from tests.spectrum_files import WRITERS, counts

SHIFT_CM = np.arange(600.5, 1800, 4)
FEW = 400


def cpu_seconds(path):
    start = time.process_time()
    read_scans(path)
    return time.process_time() - start


def run(folder):
    for name, write in WRITERS.items():
        times = []
        for spectra in (FEW, 10 * FEW):
            (path := folder / name).write_bytes(write(counts(spectra, len(SHIFT_CM)), SHIFT_CM))
            times.append(min(cpu_seconds(path) for _ in range(3)))
        few, many = times
        figure = f"{many:.3g} s ({many / max(few, 1e-9):.1f}×)"
        say(f"Reading {10 * FEW:,} spectra, {name}", figure, f"{few:.3g} s for {FEW}")
