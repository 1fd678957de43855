"""Writing a packet's folder, all of it or nothing."""

import re
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from core.actions.planned_readers import change_planned
from core.blinding.waiting import waiting_among
from core.errors import UserError
from core.files import replacing
from core.packets import slide_files
from core.packets.contents import Contents, contents_for
from core.packets.slide_files import Sending
from core.progress import Progress, silent
from core.study.packet_file import packet_bytes
from core.study.packet_records import Packet
from core.study.records import now_utc
from core.study.snapshot import Snapshot
from core.study.store import Study
from core.words import listing, natural

_FIRST_READER = 1
_READ_ME = """\
These are slides for {reader} to read in Raman Review.

1. Copy this whole folder to your computer. If it came as a .zip, unpack it.
2. Open "{file}" in Raman Review, and follow the window.
3. Send back that one file, "{file}". The slides need not go back.
"""


@dataclass(frozen=True)
class Written:
    path: Path
    """The packet's .study."""
    contents: Contents
    notes: list[str]


def packet_name(reader: str) -> str:
    """Return a name for the packet's file or folder that every system allows."""
    plain = " ".join(re.findall(r"[\w'-]+", reader))[:40]
    return f"Packet for {plain or 'a reader'}"


def write_packet(
    study: Study,
    sender: int | str,
    folder: Path,
    reader: str,
    patients: Collection[int] | None = None,
    sending: Sending = Sending.CLEANED,
    wait: bool = False,
    progress: Progress = silent,
) -> Written:
    """Write a packet to a new or empty folder. With `wait`, its reader becomes a planned one."""
    study.require_writable()
    contents = contents_for(study, reader, patients)
    name = f"{packet_name(contents.reader)}.study"
    with _filling(folder):
        sent = slide_files.send_slides(contents.slides, folder, sending, progress)
        read_me = _READ_ME.format(reader=contents.reader, file=name)
        (folder / "Read me.txt").write_text(read_me, "utf-8", newline="\r\n")
        with study.edit(sender) as edit:
            packet = Packet(
                uuid.uuid4().hex,
                edit.study_id(),
                now_utc(),
                _FIRST_READER,
                edit.reader_marks().get(edit.reader_key(contents.reader) or 0, ""),
                tuple(contents.specimens),
                {slide.key: slide.fingerprint for slide in contents.slides},
            )
            held = contents.settings, contents.patients, sent.records, contents.fields
            with replacing(folder / name) as draft:
                draft.write_bytes(packet_bytes(packet, contents.reader, *held))
            detail = f"for {contents.reader}: {contents.in_words}"
            edit.add_packet(packet.id, edit.reader_named(contents.reader), detail)
            if wait:
                change_planned(study, sender, add=[contents.reader])
    notes = *contents.notes, *sent.notes, _on_waiting(study.snapshot, contents)
    return Written(folder / name, contents, list(notes))


@contextmanager
def _filling(folder: Path) -> Iterator[None]:
    """Make the folder, and leave nothing in it if the block fails."""
    is_new = not folder.exists()
    try:
        if not is_new and any(folder.iterdir()):
            raise UserError(
                f"{folder} is not empty, and all that is in it would go to the reader. Choose a "
                "new folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        try:
            yield
        except BaseException:
            shutil.rmtree(folder / slide_files.FOLDER, ignore_errors=True)
            with suppress(OSError):
                for file in list(folder.iterdir()):
                    file.unlink()
                if is_new:
                    folder.rmdir()
            raise
    except OSError as error:
        raise UserError(
            f"Could not write the packet to {folder}: {error.strerror or error}. Check that the "
            "drives are connected, and that there is room."
        ) from error


def _on_waiting(snapshot: Snapshot, contents: Contents) -> str:
    name, reader = contents.reader, snapshot.reader_named(contents.reader)
    if reader not in snapshot.plan.readers:
        return (
            f"Results do not wait for {name}, who is not a planned reader. Where anybody sees a "
            "result first, the packet's grade changes no reference."
        )
    others = snapshot.patients.keys() - contents.patients.keys()
    waiting = waiting_among(snapshot, (m for m in snapshot.measurements() if m.patient in others))
    also = {snapshot.ids_of(snapshot.measurement(w))[0] for w in waiting if reader in waiting[w]}
    if also:
        patients = listing(sorted(also, key=natural))
        return f"Results wait for {name}, even for patients who are not in this packet: {patients}."
    return f"Results wait for {name}."
