import pytest

from core.importing.entries import Options
from core.importing.provenance import Provenances
from core.importing.walk import ListedFile


def place_of(tmp_path, name, patient="N1"):
    file = ListedFile(tmp_path / f"{name}.txt", tmp_path)
    found = Provenances([file], Options(patient=patient)).of(file, is_spectrum=True)
    return found.specimen, found.margin


NAMED = {
    "medial": ["med_1", "MED 2", "med", "N1_med_003", "BR012-med-1_10s_50mW", "medial_post_wash"],
    "posterior": ["post2", "post_1", "2024-03-02 post 1 (2)", "post margin", "posterior"],
    "anterior": ["ant1a", "spot3_ant", "ant margin/1"],
    "superior": ["sup-4"],
    "inferior": ["inf_1_785nm"],
    "lateral": ["lat_12_rep2", "lat_1_redo", "MED01_lat_1"],
    "": [
        *("postop", "postop_1", "post_op_1", "post-op2", "post", "N1_post", "post/1", "pre_post_1"),
        *("post_wash_1", "post_excision_2", "day_3_post_1", "median_1", "med_power_2", "gain_med"),
        *("platform_1", "flat2", "info_1", "sup_fig_1", "plant1", "med_lat_1", "medial_post_1"),
        *("post-lat_2", "sup_post", "MED01_3", "2024-03-02_INF-012_T1"),
    ],
}


@pytest.mark.parametrize("margin", NAMED)
def test_a_short_margin_counts_only_where_it_can_mean_nothing_else(tmp_path, margin):
    found = {name: place_of(tmp_path, name)[1] for name in NAMED[margin]}
    assert found == dict.fromkeys(NAMED[margin], margin)


def test_the_patients_id_is_no_margin_and_hides_none(tmp_path):
    assert place_of(tmp_path, "MED01_3", "MED01") == ("", "")
    assert place_of(tmp_path, "MED01_lat_3", "MED01") == ("", "lateral")
    assert place_of(tmp_path, "Trial-7_inf_1", "Trial-7") == ("", "inferior")


SHAVES = {
    "medial shave": [
        "med_shave_1",
        "007_shave_med_1",
        "medial_cavity_shave_1",
        "med_1_shave",
        "medial shave/1",
    ],
    "medial shave 2": ["med_shave2_1", "medial shave 2/1"],
    "left medial shave": ["left_med_shave_1"],
    "": ["medial_pre_shave_1", "medial before shave"],
}


@pytest.mark.parametrize("specimen", SHAVES)
def test_each_margins_shave_is_a_specimen_of_its_own(tmp_path, specimen):
    found = {name: place_of(tmp_path, name) for name in SHAVES[specimen]}
    assert found == dict.fromkeys(SHAVES[specimen], (specimen, "medial"))


def test_post_is_no_margin_beside_its_pre(tmp_path):
    files = [ListedFile(tmp_path / f"{name}.txt", tmp_path) for name in ("T_Pre_1", "T_Post_1")]
    assert Provenances(files, Options()).of(files[1], is_spectrum=True).margin == ""
