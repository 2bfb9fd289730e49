"""CRC-32 lines in a log: those of ``golden_layers.h``, of TFLM's benchmark, and others that name what they sum."""

import re
from dataclasses import dataclass

from micro_rt.readers.dumps.terminal import printed_lines

_NAME = re.compile(r"(?<![a-z0-9])(vector|layer|tensor|input|output)(?![a-z])(?:[ _#=:\[(]{0,3}(\d{1,9})\b)?")
_CHECKSUM = re.compile(r"(?<![a-z])crc(?P<bits>[-_]?32)?[ :=]{1,4}(?P<sum>0x[0-9a-f]{1,8}|[0-9a-f]{8})(?![0-9a-z])")
_LONGEST_LABEL = 200


@dataclass(frozen=True)
class ChecksumLine:
    """A checksum in a log. ``names`` has the words before it, such as ``layer``, each with its number if any.

    ``golden_layers.h`` always prints eight digits, so a line of its form with fewer ``is_cut``.
    """

    line: int
    names: dict[str, int | None]
    crc: int
    is_cut: bool


def checksum_lines(data: bytes) -> list[ChecksumLine]:
    """A checksum that names no tensor is somebody else's, such as a boot loader's. So is a mere ``input crc``."""
    found = []
    for number, line in enumerate(printed_lines(data), 1):
        line, start = line.lower(), 0
        for checksum in _CHECKSUM.finditer(line):
            label = line[max(start, checksum.start() - _LONGEST_LABEL) : checksum.start()]
            names = {word: int(digits) if digits else None for word, digits in _NAME.findall(label)}
            names = {word: at for word, at in names.items() if at is not None or word in ("input", "output")}
            if names.keys() & {"layer", "tensor"} or (names.keys() - {"vector"} and checksum["bits"]):
                is_cut = {"vector", "tensor"} <= names.keys() and len(checksum["sum"].removeprefix("0x")) < 8
                found.append(ChecksumLine(number, names, int(checksum["sum"], 16), is_cut))
            start = checksum.end()
    return found
