"""The ways in which the numbers of a log can be read."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from micro_rt.files.numbers import REAL
from micro_rt.readers.dumps.memory_rows import hex_memory
from micro_rt.readers.dumps.records import HEX_DIGITS, Reading, Record, Request, number_readings

_REAL = re.compile(REAL + r"|.*(?:\*2\^|p|%).*")
_DECIMALS = re.compile(r"(?:[-+.0-9]++|e(?=[-+]))*")
_SAYS_HEX = re.compile(r"(?<![a-z])hex", re.IGNORECASE)


def with_readings(record: Record, request: Request) -> Record:
    """The record with the readings of its cells, if it is from a log."""
    if not (cells := record.cells):
        return record
    says_hex = bool(_SAYS_HEX.search(f"{record.heading} {record.label}"))
    pairs = not says_hex and all(re.fullmatch("[1-9][0-9]", cell) for cell in cells)
    note = "every number has two digits; if they are hexadecimal, use --notation hex" if pairs else record.note
    return replace(record, readings=_readings(cells, len(record.runs), request, says_hex=says_hex), note=note)


def is_hex(cells: Iterable[str]) -> bool:
    return any(not _REAL.fullmatch(cell) for cell in cells)


def _readings(cells: Sequence[str], rows: int, request: Request, *, says_hex: bool) -> list[Reading]:
    """Decimal unless a letter, a prefix or padding with zeros indicates hexadecimal."""
    if any("." in cell for cell in cells[:64]) and _DECIMALS.fullmatch("".join(cells)):
        return [Reading("real", cells), Reading("decimal", cells)]
    distinct = set(cells)
    numbers = [] if is_hex(distinct) else number_readings(cells)
    if not all(HEX_DIGITS.fullmatch(cell.removeprefix("-")) for cell in distinct):
        return numbers
    signed = any(cell.startswith("-") for cell in distinct)
    if signed and numbers and request.notation is None:
        return numbers
    prefixed = sum("x" in cell for cell in cells)
    if 0 < prefixed < sum(cell != "0" and cell.strip("0") != "" for cell in cells):
        return []
    digits = [cell.removeprefix("0x") for cell in cells]
    widths, itemsize = {len(cell) for cell in digits}, request.dtype.itemsize
    padded = not signed and min(widths) % 2 == 0 and any(re.match(r"0\d", cell) for cell in distinct)
    plain_hex = not numbers or (not signed and (says_hex or any(re.fullmatch(r"\d+e\d+", cell) for cell in distinct)))
    if plain_hex or (padded and len(digits[0]) > 2 * itemsize):
        numbers = [Reading(reading.notation, cells, likely=False) for reading in numbers]
    floor = request.dtype == "int8" and widths == {2} and not signed and 2 * cells.count("80") > max(len(cells), 3)
    likely = plain_hex or padded or floor  # a softmax gives mostly -128, which is 80 in hexadecimal
    readings = list(numbers)
    if max(widths) <= 19:
        are_bytes = widths == {2} and itemsize > 1 and (len(cells) > 4 or itemsize > 2)
        readings.append(Reading("hex", cells, likely and not are_bytes and min(widths) <= 2 * max(itemsize, 4)))
    stream = len(cells) == rows and not prefixed and (len(digits[0]) > 2 * itemsize or len(cells) == 1)
    if max(widths) <= 2 and not signed:
        readings.append(Reading("bytes", bytes(int(cell, 16) for cell in digits), likely and itemsize > 1))
    elif (in_order := hex_memory(list(cells), swapped=False)) and len({len(cell) for cell in digits[:-1]}) <= 1:
        grouped = len(widths) == 1 and len(digits[0]) in (4, 8, 16) and len(digits[0]) != 2 * itemsize
        several = (
            grouped and likely and not (stream and len(cells) == 1) and not any(c.startswith("ffffff") for c in digits)
        )
        as_bytes = (
            stream and (likely or len(digits[0]) > 2 * itemsize + 1) and len(cells) + len(in_order) > 2
        ) or several
        readings.append(Reading("bytes", in_order, as_bytes and not prefixed))
        readings.append(Reading("words", hex_memory(list(cells), swapped=True) or b"", several))
    return readings
