"""Blanking the comments and EXIF notes that a compressed tile can carry before its pixels."""

_STARTS = (b"\xff\xd8", b"\xff\x4f")
"""Of JPEG or JPEG-LS, and of JPEG 2000. Their headers are built alike, of marked segments."""
_ENDS_OF_HEADER = (0xDA, 0x93, 0xD9)
_COMMENTS = (0xFE, 0x64)
_APPLICATION_NOTES = set(range(0xE1, 0xF0)) - {0xE8, 0xEE}
"""Decoders need the others (JFIF, SPIFF and Adobe) to tell how the colors are stored."""
_NOTES = {*_COMMENTS, *_APPLICATION_NOTES}


def without_notes(tile: bytes) -> bytes:
    """Return the tile with zeros for its notes. Its length stays, so no offset changes."""
    if not tile.startswith(_STARTS):
        return tile
    blanked, at = bytearray(tile), 2
    while at + 4 <= len(tile) and tile[at] == 0xFF and tile[at + 1] not in _ENDS_OF_HEADER:
        marker = tile[at + 1]
        if marker == 0xFF:  # padding
            at += 1
            continue
        start, end = at + 4, at + 2 + int.from_bytes(tile[at + 2 : at + 4])
        if marker in _NOTES:
            blanked[start:end] = bytes(len(tile[start:end]))
        at = end
    return bytes(blanked)
