"""What a log says besides values: checksums, the runtime's own errors, crashes and failed tests."""

import enum
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from micro_rt.readers.dumps.labels import LabelRole, NumberKind, tensor_names, wording_of
from micro_rt.readers.dumps.records import VectorNumber


class Trouble(enum.Enum):
    """A kind of bad news in a log: its pattern, and what it means. The first kind that fits tells the most."""

    ARENA = (
        r"arena (?:size )?is too small|failed to (?:allocate (?:te?mp|tail|memory for)|resize buffer)"
        r"|failed to allocate variable tensor|too many buffers|allocate tflite arena|not allocate (?:tensor.)?arena",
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
        r"\b(?:hard|bus|usage|mem(?:manage)?|mpu|secure|segmentation|access|page)[ _]?fault|fault on (?:interr|thread)"
        r"|\b(?:memmanage|error)_handler|mbedos (?:error|fault)|(?:data|prefetch) abort|illegal instruction|bus error"
        r"|\bsig(?:segv|abrt|ill|bus|fpe)\b|\bmcause\b|^backtrace\b|lockup|\bcrashed\b|terminate called"
        r"|guru meditation|abort\(\) was called|fatal error|\bpanic\b(?!\W{1,3}[-\d])|core dumped"
        r"|stack (?:overflow|smashing)|corrupt heap|heap corrupt|\bassert(?:ion)?\b(?:.{0,200}fail|\W+\S+:\d)"
        r"|watchdog (?:got triggered|timeout!|reset|expired)|wdt(?:_\w+_| )reset|brownout detector was"
        r"|^\W*(?:aborted\b|exception \(\d+\):|unhandled exception)",
        "The board has crashed",
    )
    RUNTIME = (
        r"(?:invoke|inference|allocate_?tensors|malloc)(?:\(\))? (?:failed|(?:returned (?:an )?)?error)|ktfliteerror"
        r"|invoke(?:\(\))?[ _](?:status|returned)\W{1,3}[1-9]|out of memory"
        r"|failed to (?:prepare|invoke|run (?:classifier|impulse|inference))|was not true\.|selftest returned 2",
        "The runtime has failed. `micro-rt inspect` tells whether the target accepts the model",
    )
    DAMAGED_LINE = (
        r"\bvector \d+ \w+ \d+ tensor \d+ (?:crc32: 0x(?![0-9a-f]{8}\b)|c(?:rc?3?2?:? ?0?)?$)",
        "A checksum line is damaged",
    )
    FAILED_TEST = (
        r"(?-i:\bDIFFERS\b|:FAIL\b)|(?:test|vector \d+)\b\W{0,3}(?:\d+\W{1,3})?fail(?:ed)?\b(?!\W{0,3}0\b)"
        r"|(?:some|[1-9]\d*) tests? failed|^\W*(?:result\W+)?fail(?:ed)?\W*$"
        r"|(?<!no )\bmismatch (?:at|in)\b|selftest returned 1",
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
    r"differs|fail|fault|too small|tflite arena|didn't|couldn't|schema|hybrid|too many|guru|abort|fatal|panic|dumped"
    r"|error|handler|illegal|sig[saibf]|mcause|backtrace|lockup|crashed|terminate|corrupt|assert|wdt|allocate"
    r"|invoke.{1,3}status|out of m|stack [os]|watchdog|brownout|not true|mismatch|returned|exception|tensor \d+ c"
)
_ALL_IS_WELL = re.compile(
    r"\b(?:(?:en|dis)abled|installed|registered|on|off|(?:faults?|overflows?|errors?|failed)\W+0)\W*$"
    r"|\bno \w+ ?fault",
    re.IGNORECASE,
)
_CHECKSUM = re.compile(
    r"(?<![a-z])(?:crc(?P<bits>[-_]?32)?|got|actual)[ :=]{1,4}"
    r"(?P<sum>0x[0-9a-f]{1,8}|[0-9a-f]{8})(?![0-9a-z])"
)
_SOUND_LINE = re.compile(
    r" ?(?:\w{1,20}: )?vector (\d{1,9}) (layer|input) (\d{1,9}) tensor (\d{1,9}) CRC32: 0x([0-9A-F]{8}) ok"
)
_PLAIN_LINE = re.compile(
    r" ?([a-z_]{1,20}: )?(?:vector (\d{1,9})[:,]? )?"
    r"((?:(?:layer|node|tensor|input|output)(?: \d{1,9})?[:,]? (?:\(\w{1,40}\):? )?){1,2}crc(?:32)?[ :=]{1,4})"
    r"0x([0-9a-f]{1,8})",
    re.IGNORECASE,
)
_OWN_LINE = re.compile(r"(?:vector|layer|tensor) \d.*(?:CRC32: .* (?:ok|DIFFERS)|0x\w+ DIFFERS)\s*$")
_LONGEST_LABEL = 200


def may_hold_message(line: str) -> bool:
    """A quick test, which does not depend on the line's digits."""
    return "crc" in line.lower() or bool(_KEYWORDS.search(line.lower()))


def own_checksum(number: int, line: str) -> Checksum | None:
    """The quick way for a sound line of ``golden_layers.h``, of which a log may have millions."""
    if not (own := line.endswith(" ok") and _SOUND_LINE.fullmatch(line)):
        return None
    vector, kind, place, tensor, crc = own.groups()
    names = (kind, int(place)), ("tensor", int(tensor))
    return Checksum(number, names, int(crc, 16), VectorNumber(int(vector), NumberKind.VECTOR, number))


def plain_checksum(number: int, line: str, vector: VectorNumber | None) -> Checksum | None:
    """The quick way for a line that has one checksum and no more, such as ``layer 2 crc=0x1F``."""
    if not (plain := _PLAIN_LINE.fullmatch(line)) or not (names := _names_of_checksum(f"{plain[1] or ''}{plain[3]}")):
        return None
    if len(plain[4]) < 8 and _TROUBLES[Trouble.DAMAGED_LINE].search(line):
        return None
    own = plain[2] and VectorNumber(int(plain[2]), NumberKind.VECTOR, number)
    return Checksum(number, names, int(plain[4], 16), own or vector)


@lru_cache(maxsize=4096)
def _names_of_checksum(label: str) -> tuple[tuple[str, int | None], ...]:
    found = list(messages(0, f"{label}0x0", None))
    return found[0].names if len(found) == 1 and isinstance(found[0], Checksum) else ()


def messages(number: int, line: str, vector: VectorNumber | None) -> Iterator[Message | Checksum]:
    lower = line.lower()
    found = (trouble for trouble, pattern in _TROUBLES.items() if pattern.search(line))
    trouble = next(found, None) if _KEYWORDS.search(lower) else None
    if trouble in (Trouble.CRASH, Trouble.RUNTIME) and _ALL_IS_WELL.search(line):
        trouble = None
    checksums = (
        list(_checksums(number, lower, vector)) if "crc" in lower and trouble is not Trouble.DAMAGED_LINE else []
    )
    if not checksums and _OWN_LINE.search(line):
        trouble = Trouble.DAMAGED_LINE
    yield from checksums
    if trouble:
        yield Message(trouble, number, line.strip(), vector)


def _checksums(number: int, line: str, vector: VectorNumber | None) -> Iterator[Checksum]:
    """One that names no tensor is somebody else's, such as a boot loader's. So is a mere ``input crc``."""
    start, has_bits, is_expected = 0, False, False
    names: dict[str, int | None] = {}
    for found in _CHECKSUM.finditer(line):
        label, start = line[max(start, found.start() - _LONGEST_LABEL) : found.start("sum")], found.end()
        names, has_bits = tensor_names(label) or names, has_bits or bool(found["bits"])
        wording = wording_of(label)
        goes_on = is_expected and wording.names_tensor and not wording.names_the_board
        is_expected = goes_on or wording.role is LabelRole.EXPECTED
        if is_expected or re.fullmatch(r"\W*expected\W*", line[start:]):
            continue
        if names.keys() & {"layer", "tensor"} or (names and has_bits):
            yield Checksum(number, tuple(names.items()), int(found["sum"], 16), vector)
        elif re.search(r"\bmodel[ _]crc[-_]?32\W*$", label):
            yield Checksum(number, (), int(found["sum"], 16), vector)
