"""What a signed report said, kept with its signature, and what has changed since."""

import hashlib
from collections.abc import Iterator
from dataclasses import astuple

import msgspec

from core.results.cases import mapped
from core.results.cases.case import Case, histology_in_words
from core.results.map_results import MapResult
from core.results.margins import call_of, map_call
from core.review.worklist import Row
from core.study.margin_records import DETAIL_TITLES
from core.study.records import Measurement, Signature
from core.words import capitalized, listing

_MOST_NAMED = 12
_LONGEST_QUOTE = 200


class Part(msgspec.Struct, omit_defaults=True):
    """The case as a whole, or one of its margins, targets, maps or slides."""

    key: str
    name: str
    said: dict[str, str] = {}
    """What is quoted when it changes."""
    hashed: dict[str, str] = {}
    """What is only said to have changed: it has no words, or they may have been a name."""
    is_removed: bool = False


def _hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:12]


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return f'"{text[:_LONGEST_QUOTE]}{"…" if len(text) > _LONGEST_QUOTE else ""}"' if text else ""


def _whole(case: Case) -> Part:
    details = {title.lower(): getattr(case.details, name) for name, title in DETAIL_TITLES.items()}
    said = {"model": case.model.title if case.model else "", "comment": _quoted(case.comment)}
    hashed = {
        "patient id": case.label,
        "specimen photo": case.snapshot.photos.get(case.patient or 0),
        "comment": case.comment,
    }
    return Part("case", "", said | details, {name: _hash(value) for name, value in hashed.items()})


def _margins(case: Case) -> Iterator[Part]:
    for line in case.lines:
        margin = line.margin
        differ = ", readers differ" if margin.histology.readers_differ else ""
        said = {
            "Raman": line.raman.lower(),
            "histology": line.finding.words + differ if line.finding else "",
            "shave": margin.replaced_by.specimen if margin.replaced_by else "",
        }
        name = line.title if margin.replaces else f"{line.title} margin"
        yield Part(_hash(margin.site), name, said)


def _measured(part: Measurement, said: dict[str, str], hashed: dict[str, object]) -> Part:
    details = part.details
    return Part(
        f"{part.kind} {part.key}",
        f"{part.kind} {part.label}",
        {"specimen": details.specimen, "margin": details.margin} | said,
        {name: _hash(value) for name, value in ({"id": part.label} | hashed).items()},
        part.is_removed,
    )


def _target(case: Case, row: Row) -> Part:
    target, is_graded = row.target, row.grades.blind or row.grades.adjudication
    said = {
        "Raman": call_of(row).words.lower(),
        "histology": histology_in_words(row, case.snapshot) if is_graded else "",
        "tissue": target.details.tissue,
    }
    hashed: dict[str, object] = {
        "spectrum": target.spectrum and target.spectrum.digest,
        "position": [row.position and astuple(row.position), target.details.on_photo],
        "blind grades": sorted(row.grades.blind.items()),
    }
    return _measured(target, said, hashed)


def _map(result: MapResult) -> Part:
    said = {"Raman": map_call(result, result.scored).words.lower()}
    return _measured(result.record, said, {"alignment": mapped.facts(result)[-1]})


def _parts(case: Case) -> list[Part]:
    parts = [_whole(case), *_margins(case)]
    removed = {row.key: row for row in case.withdrawn if row.target.is_removed}
    parts += [_target(case, row) for row in (*case.rows, *removed.values())]
    parts += map(_map, (*case.maps, *case.removed_maps))
    for slide in case.slides:
        drawn = [[a.key, a.stamp.seq] for a in case.annotations if a.slide == slide.key]
        hashed = {"name": slide.name, "scale": slide.mpp, "outlines or ink": drawn}
        hashes = {name: _hash(value) for name, value in hashed.items()}
        parts.append(Part(f"slide {slide.key}", slide.name, hashed=hashes))
    return parts


def facts(case: Case) -> str:
    return msgspec.json.encode(_parts(case)).decode()


def _differences(was: Part | None, now: Part | None) -> Iterator[str]:
    """Yield what has happened to a part, in words that follow its name."""
    is_there, was_there = (part is not None and not part.is_removed for part in (now, was))
    if was and was_there and not is_there:
        yield f"removed ({was.said['Raman']})" if "Raman" in was.said else "removed"
    elif now and not was_there and (is_there or was is None):
        found = ", ".join(filter(None, map(now.said.get, ("Raman", "histology"))))
        added = "added" if is_there else "added and removed again"
        yield f"{added} ({found})" if found else added
    elif was and now and is_there:
        reworded = [name for name, words in now.said.items() if was.said.get(name, words) != words]
        for name in reworded:
            before, after = was.said[name], now.said[name] or "not given"
            yield f"{name} was {before}, now {after}" if before else f"{name} is now {after}"
        for name, value in now.hashed.items():
            if name not in reworded and was.hashed.get(name, value) != value:
                yield f"{name} changed"


def _without_facts(signature: Signature, case: Case) -> Iterator[str]:
    """Yield what the study itself tells, of a report that was signed before facts were kept."""
    if case.run and case.run.seq != signature.run:
        yield f"The model is now {case.run.model.title}."
    for line in case.lines:
        if line.finding:
            yield f"{capitalized(line.title)}: histology is now {line.finding.words}."
    for row in case.rows:
        if (decision := row.grades.adjudication) and decision.stamp.seq > signature.stamp.seq:
            yield f"Target {row.target.label}: now {histology_in_words(row, case.snapshot)}."
    if gone := dict.fromkeys(part.label for part in case.measurements if part.is_removed):
        yield f"Removed, before or since: {listing(gone, _MOST_NAMED)}."
    yield "The earlier report is from an earlier version of the program. Compare it for the rest."


def changes_since(signature: Signature, case: Case) -> list[str]:
    """Return a sentence for each change. Parts that changed alike share one."""
    if not signature.facts:
        return list(_without_facts(signature, case))
    was = {part.key: part for part in msgspec.json.decode(signature.facts, type=list[Part])}
    now = {part.key: part for part in _parts(case)}
    names: dict[str, list[str]] = {}
    for key, part in (was | now).items():
        for change in _differences(was.get(key), now.get(key)):
            names.setdefault(change, []).append(part.name)
    said = (
        ": ".join(filter(None, [listing(own, _MOST_NAMED), change]))
        for change, own in names.items()
    )
    return [capitalized(words) + ("" if words.endswith('"') else ".") for words in said]
