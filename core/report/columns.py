"""The export's columns. Labs' scripts rely on their names and order, so new ones go last."""

from core.study.margin_records import DETAIL_TITLES

COLUMNS = (
    *("target", "patient", "slide", "x_px", "y_px", "quintile", "p_fp", "p_hw", "p_fphw"),
    *("v_ra_fp", "v_ra_hw", "v_ra_fphw", "v_er", "p_spectrum", "p_outlier", "p_tumor", "bin"),
    *("flags", "final_quintile", "adjudicated_by", "reason", "note", "adjudicated_utc"),
    *("excluded", "call", "no_call_reason", "probability_of", "p_tumor_from", "scored_as"),
    *("blind_grades", "region", "approximate", "target_code", "patient_code", "slide_code"),
    *("caution", "specimen", "margin", "tissue", "model", "model_fingerprint"),
    *("p_combined", "p_panel"),
)
"""Always there. A probability for each further classifier follows, and then `LAST_COLUMNS`."""
LAST_COLUMNS = ("cohort",)
MARGIN_COLUMNS = (
    *("patient", "specimen", "margin", "histology", "invasive_mm", "dcis_mm", "targets"),
    *("tumor_calls", "no_calls", "p_tumor", "call", "cohort", "maps", "in_accuracy"),
    *("replaces_specimen", "replaces_margin", "replaced_by", "final_histology", "blind_histology"),
    *DETAIL_TITLES,
    *("patient_code", "model_fingerprint", "caution"),
)
MAP_COLUMNS = ("map", "patient", "x_mm", "y_mm", "p_tumor", "no_call_reason")
