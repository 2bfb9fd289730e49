"""Choose the one record and the one reading that a request means, or say why there is none."""

import re
from dataclasses import replace

from micro_rt.errors import InputError
from micro_rt.files.text import excerpt, listed
from micro_rt.readers.dumps.logs import template
from micro_rt.readers.dumps.records import NOTATIONS, LabelRole, Reading, Record, Request
from micro_rt.readers.dumps.values import Dump, decode

_LISTED = 6


def choose(records: list[Record], request: Request) -> Dump:
    """The elements of the record that fits ``request``. Records that agree count as one."""
    records = sorted(_labelled(records, request.label), key=lambda record: record.line)
    records = [replace(record, readings=_wanted(record, request)) for record in records]
    records = [record for record in records if record.readings or record.damage]
    if not records:
        written = f" written as {NOTATIONS[request.notation]}" if request.notation else ""
        raise InputError(f"no numbers{written} were found; if the file is binary, use --notation raw")
    candidates = _candidates(records, request)
    if request.occurrence is not None:
        return _occurrence(candidates, request, request.occurrence)
    if len(candidates) == 1:
        return _read(candidates[0], request)
    dumps, failures = [], []
    for record in candidates:
        try:
            dumps.append(_read(record, request))
        except InputError:
            failures.append(record)
    # A second column in another unit, such as the real value beside a code, need not be readable.
    beside = all(_fits(record, request) and record.line == candidates[0].line for record in failures)
    if dumps and beside and all(_same(dump, dumps[0]) for dump in dumps):
        return replace(dumps[0], notes=(*dumps[0].notes, f"{len(dumps)} records agree")) if dumps[1:] else dumps[0]
    expected = "give the count" if request.count is None else f"expected one of {request.count} values"
    raise InputError(
        f"it holds {len(candidates)} records: {_listed(candidates, request)}; {expected}."
        " Choose one with --label TEXT or --occurrence N (0 is the first, -1 the last)"
    )


def _labelled(records: list[Record], label: str | None) -> list[Record]:
    """The records named ``label``: as a whole word if any is, and in their own line if any is."""
    if label is None:
        return records
    for pattern in (rf"(?<![a-z0-9]){re.escape(label)}(?![a-z0-9])", re.escape(label)):
        for text in (lambda record: record.label, lambda record: f"{record.heading} {record.label}"):
            found = [record for record in records if re.search(pattern, text(record), re.IGNORECASE)]
            if found:
                return found
    raise InputError(f"no numbers follow the label {excerpt(label)}")


def _wanted(record: Record, request: Request) -> list[Reading]:
    if request.notation is None:
        return [reading for reading in record.readings if reading.likely]
    named = [reading for reading in record.readings if reading.notation == request.notation]
    if not named and request.notation == "hex":
        return [reading for reading in record.readings if reading.likely and reading.notation in ("bytes", "words")]
    return named


def _size(record: Record, request: Request) -> float:
    """The number of elements, by the reading that comes nearest to the count."""
    sizes = [reading.size(request.dtype) for reading in record.readings]
    return min(sizes, key=lambda size: abs(size - request.count) if request.count else -size, default=0)


def _has_count(reading: Reading, request: Request) -> bool:
    size, count = reading.size(request.dtype), request.count
    if request.offset is not None:
        return size >= request.offset + (count or 1)
    if count and request.occurrence is not None:
        return size > 0 and size % count == 0
    return size == count or (count is None and size > 0 and size % 1 == 0)


def _fits(record: Record, request: Request) -> bool:
    return not record.damage and any(_has_count(reading, request) for reading in record.readings)


def _candidates(records: list[Record], request: Request) -> list[Record]:
    """The records that may be meant. One of the wrong length stays in where dropping it would hide a cut dump."""
    lists = [record for record in records if _size(record, request) > 1 or record.damage]
    data = [record for record in lists if record.role is not LabelRole.REMARK]
    if request.count == 1 and request.offset is None and all(record.role is LabelRole.INPUT for record in data):
        singles = [record for record in records if _size(record, request) == 1]
        data = [record for record in singles if record.role in (LabelRole.OUTPUT, LabelRole.INPUT)]
        data = data or [record for record in singles if record.role is None]
    pool = data or lists or [record for record in records if record.role is LabelRole.OUTPUT] or records
    fitting = [record for record in pool if _fits(record, request)]
    outputs = [record for record in pool if record.role is LabelRole.OUTPUT]
    if not fitting:
        return [max(outputs or pool, key=lambda record: _size(record, request))]
    if not any(record.role is LabelRole.OUTPUT for record in fitting):
        longer = [record for record in pool if record.role is None and _size(record, request) > (request.count or 0)]
        alternatives = outputs or (longer if (request.count or 0) < 4 else [])
    else:
        alternatives = []
    names = {_name(record) for record in fitting}
    kept = {id(record) for record in fitting + alternatives}
    return [record for record in pool if id(record) in kept or _name(record) in names]


def _name(record: Record) -> tuple[str, str]:
    return record.form, template(record.label) or template(record.heading)


def _occurrence(candidates: list[Record], request: Request, wanted: int) -> Dump:
    """A record that holds the count several times over stands for that many occurrences."""
    places = []
    for record in candidates:
        whole = request.count and request.offset is None and _fits(record, request)
        copies = int(_size(record, request)) // (request.count or 1) if whole else 1
        places += [(record, copy) for copy in range(max(copies, 1))]
    if not -len(places) <= wanted < len(places):
        raise InputError(f"--occurrence {wanted} is out of range: there are {len(places)}, counted from 0")
    record, copy = places[wanted]
    return _read(record, request, copy * (request.count or 0))


def _read(record: Record, request: Request, start: int = 0) -> Dump:
    if not _fits(record, request):
        raise InputError(_size_mismatch(record, request))
    dumps: list[tuple[str, Dump]] = []
    failures = []
    for reading in record.readings:
        if _has_count(reading, request):
            try:
                dumps.append((reading.notation, decode(reading, request).part(request.offset or start, request.count)))
            except InputError as error:
                failures.append(error)
    if not dumps:
        raise InputError(f"{record}: {failures[0]}")
    notation, dump = dumps[0]
    for other_notation, other in dumps[1:]:
        if not _same(dump, other):
            both = " or ".join(_preview(*pair) for pair in ((notation, dump), (other_notation, other)))
            advice = (
                "the count" if notation == other_notation else f"--notation {notation} or --notation {other_notation}"
            )
            raise InputError(f"{record} is ambiguous: {both}. Give {advice}")
    notes = (f"{record}, read as {NOTATIONS[notation]}", *dump.notes, *filter(None, [record.note]))
    return replace(dump, form=record.form, notes=notes)


def _same(one: Dump, other: Dump) -> bool:
    return one.values.size == other.values.size and not one.differs_from(other.values).any()


def _preview(notation: str, dump: Dump) -> str:
    more = f" ... ({dump.values.size} values)" if dump.values.size > _LISTED else ""
    return f"{' '.join(map(str, dump.values[:_LISTED]))}{more} as {NOTATIONS[notation]}"


def _size_mismatch(record: Record, request: Request) -> str:
    size, itemsize = _size(record, request), request.dtype.itemsize
    found = f"{int(size)} {request.dtype} values" if size % 1 == 0 else f"{round(size * itemsize)} bytes"
    expected = f"a multiple of {itemsize}" if size % 1 else "at least one"
    if request.count is not None:
        expected = f"{request.count}" + (f" values ({request.count * itemsize} bytes)" if size % 1 else "")
    if request.offset:
        expected += f" from offset {request.offset}"
    if record.damage:
        counts = f" ({found}, expected {expected})" if request.count is not None and record.readings else ""
        return f"{record} is incomplete{counts}: {record.damage}"
    if request.count is None or size < request.count + (request.offset or 0):
        return f"{record} has {found}, expected {expected}: it is cut short, or of another type or tensor"
    several = " or --occurrence N if it holds several inferences" if size % request.count == 0 else ""
    return f"{record} has {found}, expected {expected}. Use --offset N to read {request.count} from position N{several}"


def _listed(records: list[Record], request: Request) -> str:
    return listed([f"{record} with {int(_size(record, request))} values" for record in records], _LISTED)
