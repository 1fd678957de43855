import sys
import threading

import pytest

from gui import jobs
from gui.messages import catch_errors
from tests.gui.driver import Driver


@pytest.fixture
def user(qapp, monkeypatch):
    """Somebody at the real window. A dialog that they did not expect fails the test."""
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    catch_errors()
    driver = Driver()
    yield driver
    driver.leave()
    assert driver.surprises == [] and not driver.expected and jobs.is_idle()
    assert [thread for thread in threading.enumerate() if thread.name in ("job", "tiles")] == []
