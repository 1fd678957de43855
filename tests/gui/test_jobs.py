import threading

from PyQt6.QtWidgets import QWidget

from gui import jobs
from tests.gui.driver import pause, wait_until


def finish_all():
    wait_until(jobs.is_idle)
    pause(10)


def test_a_cancelled_request_delivers_no_answer_though_its_work_ran_to_the_end(user):
    latest, answers, may_end = jobs.Latest(), [], threading.Event()
    latest.request(lambda progress: may_end.wait(), answers.append)
    latest.drop()
    may_end.set()
    finish_all()
    assert answers == []


def test_only_the_newest_request_is_answered(user):
    latest, answers, may_end = jobs.Latest(), [], threading.Event()
    latest.request(lambda progress: may_end.wait() and "stale", answers.append)
    latest.request(lambda progress: "overtaken", answers.append)
    latest.request(lambda progress: "newest", answers.append)
    may_end.set()
    finish_all()
    assert answers == ["newest"]


def test_a_job_stopped_with_its_window_never_reports(user):
    job, reports = jobs.Job(lambda progress: "done"), []
    job.finished.connect(lambda: reports.append(job.result()))
    job.start()
    jobs.stop_all()
    finish_all()
    assert reports == []


def test_only_a_brief_wait_asks_for_the_keyboard_back(qapp, monkeypatch):
    window, asked = QWidget(), []
    window.activateWindow = lambda: asked.append(True)
    window.show()
    for brief_s in (60, 0):
        monkeypatch.setattr(jobs, "_BRIEF_S", brief_s)
        jobs.wait_for(window, "Waiting", lambda _: None)
        assert asked == [True]
    window.close()
