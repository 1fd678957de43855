"""A patient's few details, in a form that groups patients and identifies none."""

import re

from core.actions.checks import check_patient
from core.errors import UserError
from core.study.labels import MAX_LABEL_LENGTH, clean_label
from core.study.margin_records import DETAIL_TITLES, PatientDetails
from core.study.store import Study

SIDES = ("left", "right", "bilateral")
_SIDES = {"l": "left", "lt": "left", "r": "right", "rt": "right", "both": "bilateral"}
_ANSWERS = {"y": "yes", "true": "yes", "1": "yes", "n": "no", "false": "no", "0": "no"}
_MONTH = (
    "(?:jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DATE = re.compile(
    rf"\d{{1,4}}([-./])\d\d?\1\d{{2,4}}|\d[- ]?{_MONTH}[-, ]+\d\d|\b{_MONTH} \d\d?,? \d{{4}}",
    re.IGNORECASE,
)
_AGE = r"(?:1[01]\d|\d\d?)"
_AGE_GROUP = re.compile(
    rf"{_AGE} ?(?:[-–]|to) ?{_AGE}|(?:[<>]=?|[≤≥]|under|over) ?{_AGE}"
    rf"|{_AGE} ?(?:\+|s|and over|or (?:over|older|more))"
)
_OLDEST = 90


def _side(text: str) -> str:
    side = _SIDES.get(text.casefold(), text.casefold())
    if side and side not in SIDES:
        raise UserError(f'The side "{text}" is not left, right or bilateral.')
    return side


def _age_group(text: str) -> str:
    """Return a range as it is, and an age in years as its decade."""
    group = re.sub(r" ?(years?( old)?|yrs?|y)$", "", text.casefold())
    if age := re.fullmatch(rf"({_AGE})([.,]\d+)?", group):
        decade = int(age[1]) // 10 * 10
        return f"{_OLDEST}+" if decade >= _OLDEST else f"{decade}–{decade + 9}"
    if group and not _AGE_GROUP.fullmatch(group):
        raise UserError(
            f'"{text}" is not an age group. Write a range of years, such as 50-59, <40 or 70+. A '
            "study keeps no birth dates."
        )
    return re.sub(r" ?([-–]|to) ?", "–", group)


def checked_patient_details(details: PatientDetails) -> PatientDetails:
    """Return the details in the form that a study keeps."""
    texts = {name: clean_label(text) for name, text in vars(details).items()}
    for name, text in texts.items():
        if len(text) > MAX_LABEL_LENGTH:
            raise UserError(
                f"{DETAIL_TITLES[name]} can have at most {MAX_LABEL_LENGTH} characters."
            )
        if _DATE.search(text) and name != "age_group":
            raise UserError(
                f"{DETAIL_TITLES[name]} has a date, which could identify the patient. Leave it out."
            )
    treatment = texts["neoadjuvant"]
    if treatment.casefold() in ("yes", "no", *_ANSWERS):
        texts["neoadjuvant"] = _ANSWERS.get(treatment.casefold(), treatment.casefold())
    return PatientDetails(
        **texts | {"side": _side(texts["side"]), "age_group": _age_group(texts["age_group"])}
    )


def set_patient_details(
    study: Study, reader: int | str, patient: int, details: PatientDetails
) -> None:
    details = checked_patient_details(details)
    with study.edit(reader) as edit:
        check_patient(edit, patient)
        if details != (was := edit.patient_details(patient)):
            edit.set_patient_details(patient, was, details)
