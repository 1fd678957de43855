"""A target's grades in a pathologist's words."""

from collections.abc import Callable
from functools import partial

from core.blinding.grades import Grades
from core.study.records import QUINTILES, grade_in_words
from core.study.snapshot import Snapshot
from core.words import listing

_WITHOUT_SLIDES = {0: "normal", 100: "tumor"}


def grade_name(grade: int | None, has_slides: bool = True) -> str:
    """Return "25% tumor". Without slides there is no field to take a share of, so just "tumor"."""
    if grade is None or grade not in QUINTILES:
        return grade_in_words(grade)
    share = f"{grade}% tumor"
    return share if has_slides else _WITHOUT_SLIDES.get(grade, share)


def _namer(snapshot: Snapshot) -> Callable[[int | None], str]:
    return partial(grade_name, has_slides=bool(snapshot.slides))


def grades_in_a_sentence(grades: Grades, snapshot: Snapshot) -> str:
    """Say what the readers found, to stand under the model's answer."""
    name, given = _namer(snapshot), sorted(set(grades.blind.values()))
    if grades.reference is None and not given:
        said = ["It has no blind grade."]
    elif grades.reference is None:
        said = [f"The readers differ: {listing(map(name, given))}."]
    elif given == [grades.reference] and len(grades.blind) > 1:
        who = "Both" if len(grades.blind) == 2 else f"All {len(grades.blind)}"
        said = [f"{who} readers graded it {name(grades.reference)}, blind."]
    elif grades.consensus and grades.consensus.value == grades.reference:
        said = [f"The readers agreed on {name(grades.reference)}, blind."]
    else:
        said = [f"It was graded {name(grades.reference)}, blind."]
    if grades.reference is not None and grades.readers_differ:
        others = (name(grade) for grade in given if grade != grades.reference)
        said.append(f"A later blind grade differs: {listing(others)}.")
    if grades.moved:
        said.append("It has since been moved.")
    if grades.final is not None and grades.adjudication is None:
        said.append(f"Its final grade is {name(grades.final)}.")
    return " ".join(said)


def grades_by_reader(grades: Grades, snapshot: Snapshot) -> str:
    readers, name = snapshot.readers, _namer(snapshot)
    said = [f"{readers[key]}: {name(grade)}." for key, grade in grades.blind.items()]
    if agreed := grades.consensus:
        names = listing(readers[key] for key in agreed.together)
        said.append(f"Consensus of {names}: {name(agreed.value)}.")
    return " ".join(said)


def decision_in_words(grades: Grades, snapshot: Snapshot) -> str:
    """Say what was decided or deferred, and by whom, or return ""."""
    if put_off := grades.deferral:
        return f"Deferred by {snapshot.readers[put_off.stamp.reader]}, {put_off.stamp.when}."
    if (made := grades.adjudication) is None:
        return ""
    final = grade_name(made.final, bool(snapshot.slides))
    outcome = "Excluded" if made.excluded else f"Final grade {final}"
    return f"✓ {outcome}, by {snapshot.readers[made.stamp.reader]}, {made.stamp.when}."
