"""The window asks before it costs a reader their blind statement on a margin."""

from core.actions import grading
from core.study.store import Study
from gui import unblinding
from tests.acts import viewers
from tests.probing import Probing


def test_review_leaves_out_a_graded_target_whose_margin_waits_for_its_histology(user, trained_path):
    with Study(trained_path) as study:
        bench = Probing(study)
        key = bench.probe("medial", "tumor", seen=False)
        grading.import_grade(study, "AB", key, 100, bench.reader("AB"), stated_blind=True)
        bench.state("lateral", "negative", by="AB")
    user.open(trained_path)
    user.expect_message("histology of 1 margin of P5", "Only what I have finished")
    unblinding.before_review(user.window, user.session)
    targets = user.session.study.snapshot.targets
    assert viewers(targets[1]) and not viewers(targets[key])
