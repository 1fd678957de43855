import gc
import os
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings
from threadpoolctl import threadpool_limits

from core.models.settings import Settings
from core.scoring.training import train_study
from core.study.store import Study
from main import commands
from tests.simulated import build_study

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
if sys.platform == "win32":  # where Qt finds no fonts by itself while it is off screen
    os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["WINDIR"]) / "Fonts"))
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare the tests idle BLAS threads and searches of the libraries, as `tune_process` does."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    threadpool_limits(1, "blas")
    gc.freeze()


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


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with Study(build_study(folder)) as study:
        train_study(study, "AB", Settings())
    return folder


@pytest.fixture
def trained_path(trained_folder, tmp_path):
    """A copy of a trained study with slides, graded blind by AB."""
    return shutil.copytree(trained_folder, tmp_path / "lab") / "trial.study"


@pytest.fixture
def trained(trained_path):
    with Study(trained_path) as study:
        yield study


@pytest.fixture
def cli():
    """Runs a command, checks its exit status, and returns what it printed."""

    def run(*words, status=0):
        result = CliRunner().invoke(commands, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run
