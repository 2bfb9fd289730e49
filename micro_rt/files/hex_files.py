"""Intel HEX and Motorola S-records."""

import re
from typing import NamedTuple

from micro_rt.errors import InputError

_RECORDS = {
    "Intel HEX": re.compile(r":[0-9A-Fa-f]{2}(?:[0-9A-Fa-f]{4}0[0-5][0-9A-Fa-f]*)"),
    "S-records": re.compile(r"S[0-9][0-9A-Fa-f]{8,}"),
}


class Segment(NamedTuple):
    """A stretch of contiguous addresses, and the name of the format that held it."""

    form: str
    address: int
    data: bytes


def hex_segments(lines: list[str]) -> list[Segment]:
    """What the records among these lines hold, if there are any. bincopy verifies lengths and checksums."""
    for form, pattern in _RECORDS.items():
        if rows := [line.strip() for line in lines if pattern.fullmatch(line.strip())]:
            return _segments(form, rows)
    return []


def _segments(form: str, rows: list[str]) -> list[Segment]:
    import bincopy

    image = bincopy.BinFile()
    try:
        (image.add_ihex if form == "Intel HEX" else image.add_srec)("\n".join(rows))
    except (bincopy.Error, ValueError, IndexError) as error:
        raise InputError(f"damaged {form}: {error}") from None
    return [Segment(form, segment.address, bytes(segment.data)) for segment in image.segments]
