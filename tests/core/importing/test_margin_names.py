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
    "lateral": ["lat_12_rep2"],
    "": [
        *("postop", "postop_1", "post_op_1", "post-op2", "post", "N1_post", "post/1", "pre_post_1"),
        *("post_wash_1", "post_excision_2", "day_3_post_1", "median_1", "med_power_2", "gain_med"),
        *("platform_1", "flat2", "info_1", "sup_fig_1", "plant1", "med_lat_1", "medial_post_1"),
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


def test_a_shave_is_not_pooled_with_its_margin(tmp_path):
    assert place_of(tmp_path, "med_shave_1") == ("shave", "medial")
    assert place_of(tmp_path, "shave_med_1") == ("shave", "medial")
    assert place_of(tmp_path, "medial_before_shave_1") == ("", "medial")
