"""Choose the one record and the one reading that a request means, or say why there is none."""

import re
from dataclasses import replace
from itertools import product

from micro_rt.errors import InputError
from micro_rt.files.text import excerpt, listed
from micro_rt.readers.dumps.labels import LabelRole, wording_of
from micro_rt.readers.dumps.log_readings import with_readings
from micro_rt.readers.dumps.records import NAMED_VALUES, NOTATIONS, Reading, Record, Request
from micro_rt.readers.dumps.values import Dump, decode

_LISTED = 6


def choose(records: list[Record], request: Request) -> Dump:
    """The elements of the record that fits ``request``. Records that agree count as one."""
    candidates = candidates_among([prepared(record, request) for record in records], request)
    if request.occurrence is not None:
        record, copy = occurrence_among(candidates, request, request.occurrence)
        return _read(record, request, copy * (request.count or 0))
    if len(candidates) == 1:
        return _read(candidates[0], request)
    dumps, failures = [], []
    for record in candidates:
        try:
            dumps.append(_read(record, request))
        except InputError:
            failures.append(record)
    # A second column in another unit, such as the real value beside a code, need not be readable.
    beside = all(fits(record, request) and record.line == candidates[0].line for record in failures)
    if dumps and beside and all(_same(dump, dumps[0]) for dump in dumps):
        return replace(dumps[0], notes=(*dumps[0].notes, f"{len(dumps)} records agree")) if dumps[1:] else dumps[0]
    expected = "give the count" if request.count is None else f"expected one of {request.count} values"
    raise InputError(
        f"it holds {len(candidates)} records: {_listed(candidates, request)}; {expected}."
        " Choose one with --label TEXT or --occurrence N (0 is the first, -1 the last)"
    )


def prepared(record: Record, request: Request) -> Record:
    """The record with the readings that the request allows. The functions below take such records."""
    record = with_readings(record, request)
    return replace(record, readings=_wanted(record, request))


def candidates_among(records: list[Record], request: Request) -> list[Record]:
    """The records that may be meant, in the order of their lines. There is at least one."""
    records = sorted(_labelled(_without_commands(records, request), request.label), key=lambda record: record.line)
    records = [record for record in records if record.readings or record.damage]
    if not records:
        written = f" written as {NOTATIONS[request.notation]}" if request.notation else ""
        raise InputError(f"no numbers{written} were found; if the file is binary, use --notation raw")
    boards = [record for record in records if record.role is not LabelRole.EXPECTED]
    if not any(fits(record, request) or record.role is LabelRole.OUTPUT for record in boards):
        if not request.is_for_verdict:
            boards = records
        elif expected := next((each for each in records if each.role is LabelRole.EXPECTED), None):
            raise InputError(f"it holds no values that the board has computed: {expected} gives the expected ones")
    return _likeliest(_with_or_without_names(boards, request), request)


def raw_hint(size: int, request: Request, error: InputError) -> str:
    """What to add to an error about a file of ``size`` bytes that was taken for text."""
    if request.count is None or size != request.count * request.dtype.itemsize or "--notation raw" in str(error):
        return ""
    return f". As raw bytes the file has exactly {request.count} values; if it is binary, use --notation raw"


def _without_commands(records: list[Record], request: Request) -> list[Record]:
    """Beside a tool's own output, numbers without an input or output label are commands and their addresses."""
    views = [record for record in records if not record.cells]
    if not any(request.count == 1 or record.damage or size_of(record, request) > 1 for record in views):
        return records
    labelled = [record for record in records if record.cells and re.search("[:=]", record.label)]
    return views + [each for each in labelled if wording_of(each.label).role in (LabelRole.INPUT, LabelRole.OUTPUT)]


def _with_or_without_names(records: list[Record], request: Request) -> list[Record]:
    """Named values are a second reading of lone numbers. They count where no list does, and beside one if real."""
    names = [record for record in records if record.form == NAMED_VALUES]
    fitting = [record for record in names if fits(record, request)]
    others = [record for record in records if record.form != NAMED_VALUES and not _is_one_class(record, fitting)]
    lists = [
        each for each in others if size_of(each, request) > 1 and each.role not in (LabelRole.INPUT, LabelRole.REMARK)
    ]
    if not names or (request.label and others and not fitting):
        return others
    if not lists or (request.count and fitting and not any(fits(record, request) for record in lists)):
        return names + [record for record in lists if not record.damage and record.form != "indexed log"]
    return others + [record for record in fitting if request.is_for_verdict and re.search("[.%]", record.cells[0])]


def _is_one_class(record: Record, named_values: list[Record]) -> bool:
    """Whether it is a column of lines such as ``yes=0.5 no=0.5``, each of which is a whole record."""
    rows = (each for each in named_values if each.runs[0].line == each.runs[-1].line)
    is_column = len(record.runs) == len(record.cells) > 1 and record.form == "log"
    return is_column and any(run.label == record.label for each in rows for run in each.runs)


def fragments(records: list[Record], chosen: list[Record], request: Request) -> list[Record]:
    """Lists of the wrong length that were not chosen, but look like what a damaged line leaves of those that were."""
    names, forms = {record.name for record in chosen}, {record.form for record in chosen}
    taken = {id(record) for record in chosen}

    def is_alike(record: Record) -> bool:
        if NAMED_VALUES in (record.form, *forms):
            return {record.form} == forms and ("." in record.cells[0]) == ("." in chosen[0].cells[0])
        return record.role is LabelRole.OUTPUT or (not record.role and any(record.name in name for name in names))

    lists = (each for each in _without_commands(records, request) if size_of(each, request) > 1)
    return [each for each in lists if id(each) not in taken and not fits(each, request) and is_alike(each)]


def label_rank(record: Record, label: str) -> int | None:
    """How well a record is named ``label``, from 0: best as a whole word, and in its own line. None if it is not."""
    texts = record.label.lower(), f"{record.heading} {record.label}".lower()
    if label.lower() not in texts[1]:
        return None
    patterns = rf"(?<![a-z0-9]){re.escape(label.lower())}(?![a-z0-9])", re.escape(label.lower())
    return next(rank for rank, pair in enumerate(product(patterns, texts)) if re.search(*pair))


def _labelled(records: list[Record], label: str | None) -> list[Record]:
    if label is None:
        return records
    ranks = [label_rank(record, label) for record in records]
    if (best := min((rank for rank in ranks if rank is not None), default=None)) is None:
        raise InputError(f"no numbers follow the label {excerpt(label)}")
    return [record for record, rank in zip(records, ranks, strict=True) if rank == best]


def _wanted(record: Record, request: Request) -> list[Reading]:
    if request.notation is None:
        return [reading for reading in record.readings if reading.likely]
    named = [reading for reading in record.readings if reading.notation == request.notation]
    if not named and request.notation == "hex":
        return [reading for reading in record.readings if reading.likely and reading.notation in ("bytes", "words")]
    return named


def size_of(record: Record, request: Request) -> float:
    """The number of elements, by the reading that comes nearest to the count."""
    sizes = [reading.size(request.dtype) for reading in record.readings]
    return min(sizes, key=lambda size: abs(size - request.count) if request.count else -size, default=0)


def _has_count(reading: Reading, request: Request) -> bool:
    size, count = reading.size(request.dtype), request.count
    if request.offset is not None:
        return size >= request.offset + (count or 1)
    if count and request.partial and size < count:
        return size >= 1 and size % 1 == 0
    if count and (request.occurrence is not None or request.is_for_verdict):
        return size > 0 and size % count == 0
    return size == count or (count is None and size > 0 and size % 1 == 0)


def fits(record: Record, request: Request) -> bool:
    """A line that has the count several times over is rather another tensor, unless it is a whole run."""
    is_single = (len(record.runs) == 1 or record.vector) and (request.occurrence, request.offset) == (None, None)
    if is_single and request.count and request.count < size_of(record, request) != request.count * request.vectors:
        return False
    return not record.damage and any(_has_count(reading, request) for reading in record.readings)


def _likeliest(records: list[Record], request: Request) -> list[Record]:
    """Outputs come before other numbers. One of the wrong length stays in, or a cut dump would be hidden."""
    lists = [record for record in records if size_of(record, request) > 1 or record.damage]
    data = [record for record in lists if record.role is not LabelRole.REMARK]
    lone_output = request.is_for_verdict and any(
        each.role is LabelRole.OUTPUT and fits(each, request) for each in records
    )
    if request.count == 1 and request.offset is None and lone_output:
        data = [record for record in records if record.role is LabelRole.OUTPUT]
    elif request.count == 1 and request.offset is None and all(record.role is LabelRole.INPUT for record in data):
        singles = [record for record in records if size_of(record, request) == 1]
        roles = (LabelRole.OUTPUT, None, LabelRole.INPUT)
        data = next(filter(None, ([each for each in singles if each.role is role] for role in roles)), [])
    pool = data or lists or [record for record in records if record.role is LabelRole.OUTPUT] or records
    if request.is_for_verdict and request.label is None:
        pool = [record for record in pool if record.role is not LabelRole.INPUT] or pool
    fitting = [record for record in pool if fits(record, request)]
    outputs = [record for record in pool if record.role is LabelRole.OUTPUT]
    if not fitting:
        return [max(outputs or pool, key=lambda record: size_of(record, request))]
    if not any(record.role is LabelRole.OUTPUT for record in fitting):
        longer = [record for record in pool if record.role is None and size_of(record, request) > (request.count or 0)]
        alternatives = outputs or (longer if (request.count or 0) < 4 else [])
    else:
        alternatives = []
    names = {record.name for record in fitting}
    kept = {id(record) for record in fitting + alternatives}
    if request.is_for_verdict:
        pool = [record for record in records if record.name] + [record for record in pool if not record.name]
    return sorted((each for each in pool if id(each) in kept or each.name in names), key=lambda record: record.line)


def occurrence_among(candidates: list[Record], request: Request, wanted: int) -> tuple[Record, int]:
    """A record and a position in it: one that holds the count several times over stands for that many occurrences."""
    places = []
    for record in candidates:
        whole = request.count and request.offset is None and fits(record, request)
        copies = int(size_of(record, request)) // (request.count or 1) if whole else 1
        places += [(record, copy) for copy in range(max(copies, 1))]
    if not -len(places) <= wanted < len(places):
        raise InputError(f"--occurrence {wanted} is out of range: there are {len(places)}, counted from 0")
    return places[wanted]


def _read(record: Record, request: Request, start: int = 0) -> Dump:
    if not fits(record, request):
        raise InputError(size_mismatch(record, request))
    return elements_of(record, request, request.offset or start, request.count)


def elements_of(record: Record, request: Request, start: int = 0, count: int | None = None) -> Dump:
    """The elements of a record that fits, if all its readings agree on them."""
    dumps: list[tuple[str, Dump]] = []
    failures = []
    for reading in record.readings:
        if _has_count(reading, request):
            try:
                dumps.append((reading.notation, decode(reading, request).part(start, count)))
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


def size_mismatch(record: Record, request: Request) -> str:
    size, itemsize = size_of(record, request), request.dtype.itemsize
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
        hint = ". If only the first values were printed, give --partial" if request.is_for_verdict else ""
        return f"{record} has {found}, expected {expected}: it is cut short, or of another type or tensor{hint}"
    several = " or --occurrence N if it holds several inferences" if size % request.count == 0 else ""
    return f"{record} has {found}, expected {expected}. Use --offset N to read {request.count} from position N{several}"


def _listed(records: list[Record], request: Request) -> str:
    return listed([f"{record} with {int(size_of(record, request))} values" for record in records], _LISTED)
