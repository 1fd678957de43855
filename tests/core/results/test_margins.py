"""A margin's call and histology, as they are and as they count."""

from dataclasses import replace

import numpy as np
import pytest

from core.actions import grading, maps, removal, specimens, targets
from core.actions.histology import declare_shave, take_back_shave
from core.actions.locking import lock_model
from core.errors import UserError
from core.importing.watching.board import Board
from core.results.cases.case import Case
from core.results.margin_accuracy import MarginFate, fate_of
from core.results.margins import counted_margins, hindsight_notes, map_call, margins_of
from core.results.reader_view import ReaderView
from core.results.reading import read_results
from core.review.calls import Call
from core.review.margins import Spot, margin_call, open_spots
from core.scoring.scoring import score_new_maps, score_new_targets
from core.study.records import MARGINS
from tests.acts import see_maps, unblind
from tests.probing import OPERATOR, PATHOLOGIST, Probing, spectrum_of
from tests.simulated_maps import add_aligned_map, grid_mm

TUMOR, CLEAR, NONE = Call.TUMOR, Call.NO_TUMOR, Call.NONE


@pytest.fixture
def bench(trained):
    return Probing(trained)


def calls(margins):
    return {name: margin.call for name, margin in margins.items() if margin.call}


def reference(margin):
    return margin.histology.reference and margin.histology.reference.histology


@pytest.mark.parametrize(
    ("spots", "maps", "call", "still_open"),
    [
        ([], [], None, []),
        ([(1, CLEAR), (2, TUMOR), (3, NONE)], [], TUMOR, [3]),
        ([(1, NONE), (2, CLEAR)], [], NONE, [1]),
        ([(1, NONE), (2, NONE, 1)], [], NONE, [2]),
        ([(1, NONE), (2, NONE, 1), (3, CLEAR, 2)], [], CLEAR, []),
        ([(1, TUMOR), (2, CLEAR, 1)], [], TUMOR, []),
        ([(1, NONE), (2, CLEAR, 9)], [], NONE, [1]),
        ([(1, CLEAR)], [NONE], NONE, []),
        ([(1, NONE)], [TUMOR], TUMOR, [1]),
    ],
)
def test_a_margins_call(spots, maps, call, still_open):
    spots = [Spot(*spot) for spot in spots]
    assert (margin_call(spots, maps), open_spots(spots)) == (call, still_open)


def test_each_specimen_has_its_own_faces_and_a_shave_is_not_pooled(bench):
    bench.probe("deep", "fat", "A"), bench.probe("posterior", "tumor", "a")
    bench.probe("medial", "noise", "B"), bench.probe("", "tumor", "B")
    declare_shave(bench.study, OPERATOR, bench.patient, "C", "A", "posterior")
    assert not bench.now()["C posterior"].is_probed
    bench.probe("posterior", "fat", "C")
    margins = bench.now()
    assert calls(margins) == {"A deep": TUMOR, "B medial": NONE, "C posterior": CLEAR}
    assert [margin.specimen for margin in margins.values()] == [*"AAAAAABBBBBBC"]
    assert [name for name, margin in margins.items() if not margin.is_final] == ["A deep"]
    assert margins["C posterior"].replaces == margins["A deep"].replaced_by
    assert margins["A deep"].p_tumor == max(row.p_tumor for row in margins["A deep"].rows)
    for shave, replaced in (("D", "A"), ("A", "C"), ("B", "b")):
        with pytest.raises(UserError, match="replace"):
            declare_shave(bench.study, OPERATOR, bench.patient, shave, replaced, "deep")
    take_back_shave(bench.study, OPERATOR, bench.patient, "c")
    assert len(bench.now()) == 18 and bench.now()["A deep"].is_final


def test_histology_needs_no_measurement(bench):
    assert not bench.now() and list(bench.now(every_face=True)) == list(MARGINS)
    bench.state("Deep", "close", "<1", "2 mm")
    assert (
        bench.counted()["deep"].histology.reference.words == "close, invasive under 1 mm, DCIS 2 mm"
    )
    assert "P5, deep margin: close, invasive under 1 mm" in bench.study.audit_trail()[-1].detail
    bench.state("posterior", None)
    assert not bench.now() and not bench.counted()


def test_a_map_has_a_signal_by_its_regions_and_stray_points_decide_nothing(trained):
    key = add_aligned_map(trained, "AB", 1, points_mm=grid_mm(8, 7, 0.5))
    score_new_maps(trained, "AB")
    result = read_results(trained).maps[key]
    result = replace(
        result, record=replace(result.record, details=replace(result.record.details, margin="deep"))
    )
    margin = margins_of(trained.snapshot, 1, [], [result])[1]
    assert (margin.name, margin.call, margin.tumor_calls) == ("deep", TUMOR, 1)
    for without_call, call in ((slice(1), CLEAR), (slice(30), NONE)):
        headline = np.zeros(result.record.points)
        headline[without_call] = np.nan
        scored = replace(result.scored, result=replace(result.scores, headline=headline))
        assert map_call(result, scored) == call


def test_a_margin_keeps_the_tumor_signal_of_a_map_that_was_seen_and_removed(trained):
    key = add_aligned_map(trained, "AB", 1, points_mm=grid_mm(8, 7, 0.5))
    maps.edit_map(trained, "AB", key, replace(trained.snapshot.maps[key].details, margin="deep"))
    score_new_maps(trained, "AB")
    see_maps(trained, "AB", [key], "a look")
    maps.remove_map(trained, "AB", key)
    results = read_results(trained)
    (line,) = (line for line in Case.of(results, 1).lines if line.margin.name == "deep")
    assert line.call == TUMOR and "1 withdrawn" in line.spots
    board = Board.of(results, "P1", trained.snapshot.reader_named("AB"), ())
    assert board.answer.startswith("Tumor signal: deep")


def test_the_pathologists_later_blind_statement_counts_and_the_operators_does_not(bench):
    key = bench.probe("medial", "tumor")
    for margin in ("medial", "lateral"):  # an unprobed one would make the patient positive
        bench.state(margin, "positive", by=OPERATOR)
        histology = bench.counted()[margin].histology
        assert histology.reference is None and histology.final.histology == "positive"
    bench.state("medial", "negative"), bench.state("medial", "close")
    histology = bench.counted()["medial"].histology
    assert histology.reference.histology == "close" and histology.is_late
    assert histology.readers_differ and histology.final.histology == "positive"

    # The operator cannot see the false alarm and have it corrected.
    view = ReaderView(bench.study, bench.reader(OPERATOR))
    assert bench.now(view.results)["medial"].histology.reference is None
    assert not view.hidden([view.rows[key].target.id]).has_a_cost
    unblind(bench.study, OPERATOR, [key])
    view = ReaderView(bench.study, view.reader, view)
    assert reference(bench.now(view.results)["medial"]) == "close"
    bench.state("medial", "positive")
    assert reference(bench.counted()["medial"]) == "close"
    bench.state("medial", None), bench.state("medial", None, by=OPERATOR)
    assert reference(bench.counted()["medial"]) == "close"


def test_blind_readers_can_differ_and_neither_is_shown_the_other(bench):
    key = bench.probe("medial", "tumor", seen=False)
    bench.state("medial", "close"), bench.state("medial", "negative", by="CD")
    histology = bench.counted()["medial"].histology
    assert histology.reference is None
    assert (histology.is_positive(), histology.is_positive(close_too=True)) == (False, None)
    view = ReaderView(bench.study, bench.reader("CD"))
    assert bench.now(view.results)["medial"].histology.own.keys() == {view.reader}
    assert not counted_margins(view.results)
    bench.state("medial", "positive", by="CD")
    assert bench.counted()["medial"].histology.is_positive() is None
    unblind(bench.study, "CD", [key])
    view = ReaderView(bench.study, view.reader, view)
    assert len(bench.now(view.results)["medial"].histology.own) == 2


def test_a_repeat_at_the_bench_counts_and_one_after_the_histology_does_not(bench):
    bench.probe("medial", "fat", repeat_of=bench.probe("medial", "noise"))
    unsettled = bench.probe("lateral", "noise")
    bench.state("medial", "negative")
    bench.probe("lateral", "fat", repeat_of=unsettled), bench.probe("deep", "tumor")
    assert calls(bench.now()) == {"medial": CLEAR, "lateral": CLEAR, "deep": TUMOR}
    assert calls(bench.counted()) == {"medial": CLEAR, "lateral": NONE}
    notes = hindsight_notes(bench.study.snapshot, list(bench.counted().values()))
    assert "2 measurements added to a specimen that already had" in notes[-1]
    assert fate_of(bench.counted()["deep"]) == MarginFate.TOO_LATE


def test_histology_that_was_taken_back_before_the_probing_shuts_out_no_spot(bench):
    bench.state("medial", "positive"), bench.state("medial", None)
    bench.probe("medial", "fat"), bench.probe("medial", "tumor")
    assert calls(bench.counted()) == {"medial": TUMOR}


def test_a_margin_whose_only_spot_was_removed_can_still_be_stated_blind(bench):
    bench.probe("medial", "fat")
    removal.remove_target(bench.study, OPERATOR, bench.probe("skin", "tumor"))
    bench.state("medial", "negative")
    listed = ReaderView(bench.study, bench.reader(PATHOLOGIST)).case_of(bench.patient)
    offered = {line.margin.site: line.call for line in listed.shown.listed(every_face=True)}
    assert ("skin", None) in [(site.face, offered[site]) for site in listed.hidden.margins]


def test_what_was_seen_on_a_margin_stays_on_it(bench):
    study = bench.study
    removed, replaced, moved = (bench.probe(margin, "tumor") for margin in MARGINS[:3])
    unsettled, stranger = bench.probe("lateral", "noise"), bench.probe("lateral", "fat")
    nowhere = bench.probe("", "tumor")
    was = calls(bench.counted())
    removal.remove_target(study, OPERATOR, removed)
    targets.set_spectrum(study, OPERATOR, replaced, spectrum_of("fat"))
    specimens.set_margin(study, OPERATOR, [moved, nowhere], None, "medial")
    details = replace(study.snapshot.targets[stranger].details, repeat_of=unsettled)
    targets.edit_target(study, OPERATOR, stranger, details)
    score_new_targets(study, OPERATOR)
    assert calls(bench.now()) == {"posterior": CLEAR, "medial": TUMOR, "lateral": CLEAR}
    assert calls(bench.counted()) == was == {**dict.fromkeys(MARGINS[:3], TUMOR), "lateral": NONE}
    bench.state("superior", "positive", by=OPERATOR), bench.state("anterior", "negative")
    declare_shave(study, OPERATOR, bench.patient, "shave", "", "anterior")
    removal.remove_patient(study, OPERATOR, bench.patient)
    margins = bench.counted()
    assert calls(margins) == was and margins["anterior"].is_final
    assert (reference(margins["superior"]), reference(margins["anterior"])) == (None, "negative")


def test_a_renamed_specimen_keeps_its_histology_but_merging_two_pools_nothing(bench):
    study = bench.study
    first, gone = bench.probe("medial", "fat", "Smith"), bench.probe("medial", "tumor", "Smith")
    other = bench.probe("medial", "fat", "B")
    bench.state("medial", "positive", specimen="Smith")
    removal.remove_target(study, OPERATOR, gone)
    specimens.set_margin(study, OPERATOR, [first], "A", None)
    assert bench.now()["A medial"].histology.final.histology == "positive"
    assert "Smith" not in " ".join(event.detail for event in study.audit_trail())
    specimens.set_margin(study, OPERATOR, [other], "A", None)
    margins = bench.counted()
    assert calls(margins) == {"A medial": TUMOR, "B medial": CLEAR}
    assert reference(margins["A medial"]) == "positive"


def test_opening_a_case_has_a_cost_only_where_margins_may_wait_for_the_reader(bench):
    def hidden(name):
        view = ReaderView(bench.study, bench.reader(name))
        return view.hidden([view.rows[key].target.id])

    key = bench.probe("medial", "tumor")
    with bench.study.edit("AB") as edit:
        for name in (PATHOLOGIST, "CD"):
            grading.import_grade(bench.study, "AB", key, 100, edit.reader_named(name), True)
    assert not hidden(PATHOLOGIST).has_a_cost
    bench.state("lateral", "negative")
    assert hidden(PATHOLOGIST).for_margins and hidden("CD").has_a_cost
    assert not hidden(OPERATOR).has_a_cost
    bench.state("medial", "positive")
    unprobed = {"anterior", "posterior", "superior", "inferior"}
    assert {site.face for site in hidden(PATHOLOGIST).margins} == unprobed
    for face in unprobed:
        bench.state(face, "negative")
    assert hidden(PATHOLOGIST).finished and not hidden("CD").has_a_cost
    bench.state("lateral", "negative", by="CD")
    assert {site.face for site in hidden("CD").margins} == {"medial", *unprobed}


def test_a_validation_patients_margins_wait_before_any_histology_is_stated(trained):
    earlier = Probing(trained)
    earlier.probe("medial", "fat")
    lock_model(trained, "AB")
    later = Probing(trained, "P6")
    later.probe("medial", "fat")
    view = ReaderView(trained, later.reader(PATHOLOGIST))
    assert {site.patient for site in view.hidden().margins} == {later.patient}
