"""Knowing a slide file again by its content, without reading gigabytes."""

import hashlib
from pathlib import Path

from core.files import reading

_PIECES = 32
_PIECE_BYTES = 2**17


def fingerprint(path: Path) -> str:
    """The size, then hashes of 32 evenly spread pieces. Up to 4 MiB they cover every byte."""
    with reading(path), path.open("rb") as file:
        size = path.stat().st_size
        length = min(_PIECE_BYTES, -(-size // _PIECES))
        parts = [str(size)]
        for piece in range(_PIECES):
            file.seek(piece * (size - length) // (_PIECES - 1))
            parts.append(hashlib.sha256(file.read(length)).hexdigest()[:12])
    return " ".join(parts)


def same_but_for_damage(first: str, second: str) -> bool:
    """A spoiled tile must not make a slide a stranger to its study."""
    ours, theirs = first.split(), second.split()
    return ours[0] == theirs[0] and sum(a != b for a, b in zip(ours, theirs, strict=True)) <= 3


def slide_code(of_fingerprint: str) -> str:
    """Names a slide in an export, in a way that holds in any study and identifies nobody."""
    return "S" + hashlib.sha256(of_fingerprint.encode()).hexdigest()[:12]
