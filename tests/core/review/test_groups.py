"""The worklist is the work: what went wrong first, what went right folded away."""

from dataclasses import replace

import pytest

from core.actions import grading
from core.results.reading import read_results
from core.review.calls import Call
from core.review.flags import Flag
from core.review.groups import Group, undecided_group
from core.review.query import Query, in_groups
from core.study.records import CONFIRMED
from tests.acts import unblind

TUMOR, NO_TUMOR, NONE = Call


@pytest.mark.parametrize(
    ("call", "grade", "flags", "group"),
    [
        (NO_TUMOR, 100, [Flag.DISAGREEMENT, Flag.DISCORDANT], Group.MISSED),
        (NO_TUMOR, 50, [Flag.DISCORDANT], Group.MISSED),
        (NONE, 25, [Flag.NO_CALL], Group.MISSED),
        (TUMOR, 0, [Flag.DISAGREEMENT, Flag.DISCORDANT], Group.FALSE_ALARM),
        (TUMOR, 100, [Flag.DISAGREEMENT, Flag.SPLIT], Group.DISAGREEMENT),
        (NO_TUMOR, None, [Flag.DISAGREEMENT], Group.DISAGREEMENT),
        (NO_TUMOR, 25, [Flag.DISAGREEMENT], Group.DISAGREEMENT),
        (NO_TUMOR, 25, [], Group.LITTLE_TUMOR),
        (TUMOR, 100, [Flag.SPLIT, Flag.UNCERTAIN], Group.AGREEING),
        (NO_TUMOR, 0, [Flag.OUTLIER], Group.AGREEING),
        (NONE, 0, [Flag.NO_CALL], Group.INDETERMINATE),
        (TUMOR, None, [Flag.READERS_DIFFER], Group.READERS_DIFFER),
        (TUMOR, None, [], Group.UNGRADED_TUMOR),
        (NO_TUMOR, None, [Flag.SPLIT], Group.UNGRADED),
        (TUMOR, 100, [], None),
        (NONE, 100, [], None),  # there is no model
    ],
)
def test_each_target_has_one_group(call, grade, flags, group):
    has_tumor = None if grade is None else grade > 0
    assert undecided_group(call, has_tumor, grade, dict.fromkeys(flags, ""), False) == group


def test_misses_come_before_false_alarms_and_a_decided_target_keeps_its_place(trained):
    for key, grade in ((1, 50), (3, 100)):
        grading.grade(trained, "AB", key, grade)
    unblind(trained, "AB", list(trained.snapshot.targets))
    rows = read_results(trained).rows
    groups = in_groups(Query().select(rows.values()), {})
    assert [row.key for row in groups[Group.MISSED]] == [3, 1]
    alarms = groups[Group.FALSE_ALARM]
    assert {row.key for row in alarms} == {6, 18, 30, 42}
    assert [row.p_tumor for row in alarms] == sorted((row.p_tumor for row in alarms), reverse=True)

    results = read_results(trained)
    grading.decide(trained, 1, rows[3], results.run.seq, 100, CONFIRMED, "")
    after, staying = read_results(trained).rows.values(), {3: rows[3]}
    kept = in_groups(Query().select(after, staying), staying)
    assert [row.key for row in kept[Group.MISSED]] == [3, 1]
    assert [row.key for row in in_groups(after, {})[Group.DECIDED]] == [3]


def test_disagreements_come_widest_first(trained):
    right = [row for row in read_results(trained).rows.values() if row.group is None][:3]
    flagged = [
        replace(row, flags={Flag.DISAGREEMENT: ""}, opinion=replace(row.opinion, v_er=v_er))
        for row, v_er in zip(right, (0.02, 0.3, 0.07), strict=True)
    ]
    assert [row.v_er for row in Query().select(flagged)] == [0.3, 0.07, 0.02]
