"""`import --map` and `score` as whole commands, against a loop over pybaselines' arPLS alone.

The loop runs in RAMANSPY_PYTHON if that is set, as in the benchmark of preprocessing.
"""

import os
import subprocess
import sys
import time

import numpy as np

from tests.benchmarks.preprocessing import LOOP, THEIR_SPECTRA, TIMED, simulated
from tests.benchmarks.timing import ROOT, command, python, say
from tests.simulated import tissue, write_table

POINTS = 100_000
OPEN = """
import sys, pathlib
from core.study.store import Study
from core.results.reading import read_results
with Study(pathlib.Path(sys.argv[1])) as study:
    results = read_results(study)
    results.warnings, [scored.probability_layer for scored in results.maps.values()]
"""


def write_model(folder, shift_cm):
    rows = [
        [n, patient + 1, ("normal", "tumor")[label], *np.interp(shift_cm, s.shift_cm, s.intensity)]
        for n, (s, patient, label) in enumerate(zip(*tissue(6, 20, seed=1), strict=True))
    ]
    table = write_table(folder / "t.csv", [["target", "patient", "label", *shift_cm], *rows])
    command("import", folder / "t.study", table)
    command("train", folder / "t.study", "--save", folder / "model.json")
    return folder / "model.json"


def write_map(path, shift_cm, spectra, points):
    """Rows of 250 points, with the simulated spectra used over again."""
    if path.suffix == ".npz":
        cube = np.resize(spectra.astype(np.float32), (points // 250, 250, len(shift_cm)))
        np.savez(path, shift=shift_cm, spectra=cube)
        return path
    texts = [",".join(map(str, row)) for row in spectra[:2000].astype(int).tolist()]
    with path.open("w") as file:
        file.write(f"stage_x_mm,stage_y_mm,{','.join(map(str, shift_cm))}\n")
        for n in range(points):
            file.write(f"{n % 250 / 50},{n // 250 / 50},{texts[n % len(texts)]}\n")
    return path


def measured(*words):
    """A command's seconds and, where the system tells it, its peak memory in GB."""
    if sys.platform != "linux":
        return command(*words), float("nan")
    start = time.perf_counter()
    line = [sys.executable, "main.py", *map(str, words)]
    with subprocess.Popen(line, cwd=ROOT, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def run(folder):
    shift_cm, spectra = simulated()
    model = write_model(folder, shift_cm)
    np.savez(folder / "spectra.npz", shift_cm, spectra[:THEIR_SPECTRA])
    theirs = os.environ.get("RAMANSPY_PYTHON", sys.executable)
    line = [theirs, "-c", TIMED.format(LOOP), folder / "spectra.npz"]
    loop_s = float(subprocess.check_output(line)) * POINTS / THEIR_SPECTRA
    for suffix, goal in ((".csv", " (goal: 20× faster, under 1 GB)"), (".npz", "")):
        took = []
        for points in (POINTS // 10, POINTS):
            file = write_map(folder / f"{points}{suffix}", shift_cm, spectra, points)
            study = folder / f"{points}{suffix}.study"
            import_s, import_gb = measured("import", study, file, "--map", "--patient", "P1")
            score_s, score_gb = measured("score", study, "--model", model)
            took.append(import_s + score_s)
            file.unlink()
        say(
            f"import --map and score, {POINTS:,} points of {len(shift_cm)} from {suffix}{goal}",
            f"{import_s:.1f} + {score_s:.1f} s ({loop_s / took[1]:.1f}× faster), "
            f"{max(import_gb, score_gb):.2f} GB, {took[1] / took[0]:.1f}× a tenth's time",
            f"{loop_s:.0f} s for a loop over pybaselines, from {THEIR_SPECTRA:,} spectra",
        )
    say(
        "Starting Python and reading that study, with its probability layer",
        f"{python('-c', OPEN, study):.2f} s",
        f"{python('-c', OPEN, folder / 't.study'):.2f} s for a study of 120 targets",
    )
