import pytest

from core.actions.specimens import set_margin
from tests.packets import SENDER, Elsewhere


@pytest.fixture
def home(trained):
    """A trained study, graded by AB, of which nobody has seen a result. P1 has two margins."""
    set_margin(trained, SENDER, [1, 2], "Lump", "medial")
    set_margin(trained, SENDER, [3, 4], "Lump", "deep")
    return trained


@pytest.fixture
def send():
    opened = []

    def write(*args, **how):
        opened.append(Elsewhere(*args, **how))
        return opened[-1]

    yield write
    for elsewhere in opened:
        elsewhere.study.close()
