import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public slides and spectra. Tests that need it are skipped without it."""
    folder = os.environ.get("RAMAN_REVIEW_TEST_DATA")
    if not folder:
        pytest.skip("RAMAN_REVIEW_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep preferences, logs and the demo out of the real user's folders."""
    monkeypatch.setenv("RAMAN_REVIEW_HOME", str(tmp_path_factory.mktemp("home")))
