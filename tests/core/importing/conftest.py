import pytest


@pytest.fixture
def folder(tmp_path):
    """Where an instrument saves its spectra."""
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports"
