"""The folder for the program's own files: preferences, the log and the demo."""

import os
from pathlib import Path

from platformdirs import user_data_path


def home() -> Path:
    chosen = os.environ.get("RAMAN_REVIEW_HOME")
    return Path(chosen) if chosen else user_data_path("raman-review", appauthor=False)


def demo_path() -> Path:
    return home() / "Simulated demo.study"
