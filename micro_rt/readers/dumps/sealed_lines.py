"""The lines of a bundle's self-test. Each ends in a seal: ``#`` and the low 16 bits of the CRC-32 of its text."""

import re
import zlib
from typing import NamedTuple

_SEALED = re.compile(r"((?:vector \d|selftest |model CRC32|arena used|invoke failed)[^#]{1,70}) #([0-9A-F]{4})")
_BEGINNING = re.compile(r"selftest of \d+ vectors, inputs 0x")
_REMAINS = re.compile(r" #[0-9A-F]{4}\s*$|CRC32.* #| at \d+: [0-9A-F]{2}|" + _BEGINNING.pattern, re.IGNORECASE)


class SealedLine(NamedTuple):
    """A line without its seal and whatever a logger has put around it. If the seal is broken, it has no ``text``."""

    line: int
    text: str | None


class SealReader:
    """A reader that picks a self-test's lines out of a log. Only during a test can a line be a damaged one of them."""

    def __init__(self) -> None:
        self._is_in_test = False

    def read(self, number: int, line: str) -> list[SealedLine]:
        """Several if line ends were lost, and none if it is another's line."""
        found, position = [], 0
        self._is_in_test |= "selftest of" in line and bool(_BEGINNING.search(line))
        while " #" in line and (sealed := _SEALED.search(line, position)):
            is_sound = zlib.crc32(sealed[1].encode(errors="replace")) & 0xFFFF == int(sealed[2], 16)
            position = sealed.end() if is_sound else sealed.start() + 1
            if is_sound:
                found.append(SealedLine(number, sealed[1]))
                self._is_in_test = not sealed[1].startswith("selftest returned")
        return found or [SealedLine(number, None)] * bool(self._is_in_test and _REMAINS.search(line))
