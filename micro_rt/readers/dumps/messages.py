"""What a log says besides values: checksums, the runtime's own errors, crashes and failed tests."""

import enum
import re
from collections.abc import Iterator
from typing import NamedTuple

from micro_rt.readers.dumps.labels import LabelRole, tensor_names, wording_of
from micro_rt.readers.dumps.records import VectorNumber


class Trouble(enum.Enum):
    """A kind of bad news in a log: its pattern, and what it means. The first kind that fits tells the most."""

    ARENA = (
        r"arena (?:size )?is too small|failed to (?:allocate (?:te?mp|tail|memory for)|resize buffer)"
        r"|failed to allocate variable tensor|too many buffers|tflite arena",
        "The tensor arena is too small. Enlarge it, and `micro-rt inspect` tells by how much",
    )
    OPERATOR = (
        r"didn't find op for|failed to get registration|couldn't register builtin op|failed to find op",
        "An operator is not registered. Add it to the op resolver, and raise the resolver's size to match",
    )
    SCHEMA = (
        r"schema version \d+ not equal|model provided is schema version",
        "The schema version is not the runtime's. Mostly the array in flash is no whole model: export it again",
    )
    HYBRID = (
        r"hybrid models are not supported",
        "The model has float activations and integer weights. Convert it again, with a representative dataset",
    )
    CRASH = (
        r"\b(?:hard|bus|usage|mem(?:manage)?|mpu|segmentation)[ _]?fault(?!\w* (?:handlers? )?(?:enabled|installed))"
        r"|guru meditation|abort\(\) was called|fatal error|kernel panic|core dumped|stack (?:overflow|smashing)"
        r"|assert(?:ion)? ?.{0,200}failed|assertion fail|watchdog (?:got triggered|timeout)|brownout detector was",
        "The board has crashed",
    )
    RUNTIME = (
        r"(?:invoke|allocate_?tensors)(?:\(\))? failed|failed to (?:prepare|invoke)|was not true\.|selftest returned 2",
        "The runtime has failed. `micro-rt inspect` tells whether the target accepts the model",
    )
    DAMAGED_LINE = (
        r"\bvector \d+ \w+ \d+ tensor \d+ (?:crc32: 0x(?![0-9a-f]{8}\b)|c(?:rc?3?2?:? ?0?)?$)",
        "A checksum line is damaged",
    )
    FAILED_TEST = (
        r"(?-i:\bDIFFERS\b|:FAIL\b)|(?:test|vector \d+)\b\W{0,3}(?:\d+\W{1,3})?fail(?:ed)?\b(?!\W{0,3}0\b)"
        r"|\bmismatch (?:at|in)\b|selftest returned 1",
        "The firmware's own test has failed",
    )

    @property
    def meaning(self) -> str:
        return str(self.value[1])


class Message(NamedTuple):
    """A line with bad news."""

    trouble: Trouble
    line: int
    text: str
    vector: VectorNumber | None


class Checksum(NamedTuple):
    """A CRC-32 in a log. ``names`` has the words before it, such as ``layer``, each with its number if any.

    Without names it is the model's.
    """

    line: int
    names: tuple[tuple[str, int | None], ...]
    crc: int
    vector: VectorNumber | None


_TROUBLES = {trouble: re.compile(trouble.value[0], re.IGNORECASE) for trouble in Trouble}
_KEYWORDS = re.compile(
    r"crc|differs|fail|fault|arena|didn't|couldn't|schema|hybrid|too many|guru|abort|fatal|panic|dumped|stack"
    r"|watchdog|brownout|not true|mismatch|returned|tensor \d+ c",
    re.IGNORECASE,
)
_CHECKSUM = re.compile(
    r"(?<![a-z])(?:crc(?P<bits>[-_]?32)?|got|actual)[ :=]{1,4}"
    r"(?P<sum>0x[0-9a-f]{1,8}|[0-9a-f]{8})(?![0-9a-z])"
)
_SOUND_LINE = re.compile(r"[\w: ]{0,20}?vector \d+ (layer|input) (\d+) tensor (\d+) CRC32: 0x([0-9A-F]{8}) ok\s*")
_OWN_ENDING = re.compile(r"0x\w+ (?:ok|differs)\s*$")
_LONGEST_LABEL = 200


def may_hold_message(line: str) -> bool:
    """A quick test, which does not depend on the line's digits."""
    return bool(_KEYWORDS.search(line))


def messages(number: int, line: str, vector: VectorNumber | None) -> Iterator[Message | Checksum]:
    if own := _SOUND_LINE.fullmatch(line):
        yield Checksum(number, ((own[1], int(own[2])), ("tensor", int(own[3]))), int(own[4], 16), vector)
        return
    trouble = next((trouble for trouble, pattern in _TROUBLES.items() if pattern.search(line)), None)
    lower = line.lower()
    checksums = (
        list(_checksums(number, lower, vector)) if "crc" in lower and trouble is not Trouble.DAMAGED_LINE else []
    )
    if not checksums and "crc32" in lower and _OWN_ENDING.search(lower) and re.search("vector|layer|tensor", lower):
        trouble = Trouble.DAMAGED_LINE
    yield from checksums
    if trouble:
        yield Message(trouble, number, line.strip(), vector)


def _checksums(number: int, line: str, vector: VectorNumber | None) -> Iterator[Checksum]:
    """One that names no tensor is somebody else's, such as a boot loader's. So is a mere ``input crc``."""
    start, has_bits = 0, False
    names: dict[str, int | None] = {}
    for found in _CHECKSUM.finditer(line):
        label, start = line[max(start, found.start() - _LONGEST_LABEL) : found.start("sum")], found.end()
        names, has_bits = tensor_names(label) or names, has_bits or bool(found["bits"])
        is_expected = wording_of(label).role is LabelRole.EXPECTED or re.fullmatch(r"\W*expected\W*", line[start:])
        if is_expected:
            continue
        if names.keys() & {"layer", "tensor"} or (names and has_bits):
            yield Checksum(number, tuple(names.items()), int(found["sum"], 16), vector)
        elif re.search(r"\bmodel[ _]crc[-_]?32\W*$", label):
            yield Checksum(number, (), int(found["sum"], 16), vector)
