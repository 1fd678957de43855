"""Reading the work in a packet that has come back."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from core.errors import UserError
from core.study.annotation_rows import Change
from core.study.edit import TARGET_EDITED
from core.study.faults import DamagedStudy
from core.study.margin_records import Site, Statement
from core.study.packet_records import Packet
from core.study.records import Grade, Note, Stamp
from core.study.snapshot import Snapshot
from core.study.store import Study

T = TypeVar("T")


@dataclass(frozen=True)
class Act(Generic[T]):
    """One thing that the reader did."""

    stamp: Stamp
    digest: str
    """The same in every copy of the packet that has this act, and in no other."""
    done: T


@dataclass(frozen=True, eq=False)
class Returned:
    """The acts are by what they are about, oldest first."""

    name: str
    packet: Packet
    snapshot: Snapshot
    grades: dict[int, list[Act[Grade]]]
    notes: dict[int, list[Act[Note]]]
    tissues: dict[int, list[Act[str]]]
    """Each has the tissue type that the last of them left."""
    outlines: dict[int, list[Act[Change]]]
    statements: dict[Site, list[Act[Statement]]]

    @property
    def reader(self) -> str:
        return self.snapshot.readers[self.packet.reader]


def is_study_file(path: Path) -> bool:
    return path.suffix.lower() == ".study"


def read_packet(path: Path) -> Returned:
    """The file is left as it is."""
    try:
        with Study(path, write=False) as study:
            return _read(study)
    except DamagedStudy as damage:
        raise UserError(
            f"{path.name} is damaged or incomplete, and nothing of it was merged. Ask the reader "
            "to send it again. If their own is damaged too, opening it offers its last backup."
        ) from damage


def _read(study: Study) -> Returned:
    snapshot, packet = study.snapshot, study.snapshot.packet
    if packet is None:
        raise UserError(
            f"{study.path.name} is a study and not a packet, so it cannot be merged. To have "
            "somebody read elsewhere, send them a packet."
        )

    def act(stamp: Stamp, done: T, *content: object) -> Act[T]:
        # Two copies that went separate ways give one seq to different acts.
        text = "|".join(map(str, (packet.id, stamp.seq, stamp.utc, *content)))
        return Act(stamp, hashlib.sha256(text.encode()).hexdigest()[:32], done)

    targets = snapshot.targets.values()
    tissues = (
        (
            event.target,
            act(event.stamp, snapshot.targets[event.target].details.tissue, event.detail),
        )
        for event in study.audit_trail()
        if event.target and event.action == TARGET_EDITED
    )
    outlines = (
        (drawn.key, act(drawn.stamp, Change(drawn, gone), drawn.uid, drawn.drawing.shape.wkb, gone))
        for drawn, gone in study.annotation_changes()
    )
    return Returned(
        study.path.name,
        packet,
        snapshot,
        _grouped((t.key, act(g.stamp, g, t.key, g.value)) for t in targets for g in t.grades),
        _grouped((t.key, act(n.stamp, n, t.key, n.text)) for t in targets for n in t.notes),
        _grouped(tissues),
        _grouped(outlines),
        {
            site: [act(s.stamp, s, *site, s.finding and s.finding.histology) for s in statements]
            for site, statements in snapshot.margins.statements.items()
        },
    )


def _grouped(acts: Iterable[tuple[int, Act[T]]]) -> dict[int, list[Act[T]]]:
    found = defaultdict(list)
    for key, act in acts:
        found[key].append(act)
    return dict(found)
