import threading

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
