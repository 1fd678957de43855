"""20,000 targets against 2,000. How training grows is in the benchmark of training."""

import os

import numpy as np
from PyQt6.QtWidgets import QApplication

from core.demo.spectra import SHIFT_CM
from tests.benchmarks.maps import write_model
from tests.benchmarks.timing import command, say, seconds
from tests.gui.driver import Driver
from tests.simulated import tissue, write_table


def run(folder):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["RAMAN_REVIEW_HOME"] = str(folder)
    app, found, model = QApplication([]), [], write_model(folder, SHIFT_CM.round(2))
    for size in (2_000, 20_000):
        spectra, patients, labels = tissue(patients=size // 50, each=50)
        labels ^= np.random.default_rng(0).random(size) < 0.03
        rows = (
            [n, p, 100 * label, *s.intensity.astype(int)]
            for n, (s, p, label) in enumerate(zip(spectra, patients, labels, strict=True))
        )
        table = write_table(
            folder / "table.csv", [["target", "patient", "quintile", *SHIFT_CM.round(2)], *rows]
        )
        study = folder / f"{size}.study"
        times = {
            "import": command("import", study, table),
            "score": command("score", study, "--model", model),
            "export": command("export", study, study.with_suffix(".out.csv")),
        }
        user = Driver()
        user.open(study, "Benchmark")
        user.expect_message("still to grade", "Show everything")
        user.press("Ctrl+2")
        user.settle()

        def choose(box, index):
            box.setCurrentIndex(index)
            box.activated.emit(index)
            app.processEvents()

        boxes = user.page.state, user.page.order, user.page.flag, user.page.bin
        changes = [
            (box, index) for box in boxes for index in [*range(box.count()), int(box is boxes[0])]
        ]
        times["slowest change of the worklist's filter"] = max(seconds(choose, *c) for c in changes)
        user.leave()
        found.append(times)
    for work, small in found[0].items():
        large, goal = found[1][work], "under 0.1 s" if "filter" in work else "at most 12×"
        say(
            f"20,000 targets, {work}",
            f"{large:.3g} s ({large / small:.1f}×; goal: {goal})",
            f"{small:.3g} s for 2,000",
        )
