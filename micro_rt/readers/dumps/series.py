"""The records of a whole run, gathered by the statement that printed them. Only what differs is kept."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TypeVar

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.readers.dumps.choice import elements_of, fits, prepared, size_of
from micro_rt.readers.dumps.labels import LabelRole, NumberKind, mark_in
from micro_rt.readers.dumps.messages import Checksum
from micro_rt.readers.dumps.numbering import Numbering
from micro_rt.readers.dumps.records import Record, Request, VectorNumber
from micro_rt.readers.dumps.values import Dump

_BATCH = 2**14
"""Values that are decoded at once."""
_MOST_VARIANTS = 4
"""Different records that are kept for one vector. Two are enough for a mismatch, unless they are printed coarsely."""

T = TypeVar("T")


class Rows:
    """The distinct pairs of a vector and a row of values. ``has_lost_some`` if a vector had too many to keep."""

    def __init__(self) -> None:
        self.has_lost_some = False
        self._parts: list[tuple[Array, Dump]] = []
        self._size, self._limit = 0, 4 * _BATCH

    def add(self, vectors: Sequence[int] | Array, dump: Dump) -> None:
        self._parts.append((np.asarray(vectors, np.int64), dump))
        self._size += dump.values.size
        if self._size > self._limit:
            self._size = self.merged()[1].values.size
            self._limit = 2 * self._size + 4 * _BATCH

    def merged(self) -> tuple[Array, Dump]:
        """By vector, and then in the order of the log."""
        vectors, dumps = np.concatenate([part[0] for part in self._parts]), [part[1] for part in self._parts]
        dump = replace(dumps[0], values=np.concatenate([each.values for each in dumps]))
        if dump.low is not None:
            low, high = ([getattr(each, bound) for each in dumps] for bound in ("low", "high"))
            dump = replace(dump, low=np.concatenate(low), high=np.concatenate(high))
        if (np.diff(vectors) <= 0).any():
            columns = (each for each in (vectors[:, None], dump.values, dump.low, dump.high) if each is not None)
            keys = np.hstack([np.ascontiguousarray(each).view(np.uint8) for each in columns])
            kept = np.sort(np.unique(keys.view(f"V{keys.shape[1]}"), return_index=True)[1])
            kept = kept[np.argsort(vectors[kept], kind="stable")]
            is_among_first = np.arange(len(kept)) - np.searchsorted(vectors[kept], vectors[kept]) < _MOST_VARIANTS
            self.has_lost_some |= not is_among_first.all()
            vectors, dump = vectors[kept[is_among_first]], dump.at(kept[is_among_first])
        self._parts = [(vectors, dump)]
        return vectors, dump


class Series:
    """The records that have one name. ``examples`` has one of each size, and ``unreadable`` says why one is."""

    def __init__(self, request: Request, vectors: int) -> None:
        self.request, self.numbering = request, Numbering(vectors)
        self.examples: list[Record] = []
        self.unreadable: str | None = None
        self._kinds: dict[Hashable, tuple[int, bool]] = {}
        self._rows: dict[Hashable, Rows] = {}
        self._batch: list[tuple[Record, Sequence[int]]] = []
        self._batch_size = self._batch_width = 0

    def add(self, record: Record) -> None:
        size = len(record.cells)
        kind = size or record.line, record.damage is None, len(record.runs) == 1, record.vector is None
        count, is_plain = self._kinds.get(kind) or self._learn(kind, record)
        if not count:
            if record.name or size != 1:
                self.numbering.take(self._number_of(record), record.line)
            return
        if not is_plain or self._batch_width * count != size:
            self._decode_batch()
            self._batch_width = size // count
        self._batch.append((record, self.numbering.take(self._number_of(record), record.line, count)))
        self._batch_size += size
        if not is_plain or self._batch_size >= _BATCH:
            self._decode_batch()

    def rows(self) -> list[Rows]:
        """One for each width and type of the values."""
        self._decode_batch()
        return list(self._rows.values())

    def _number_of(self, record: Record) -> VectorNumber | None:
        """A mere number in front of a whole list is no index of an element, nor is it where there is only one."""
        if record.vector or record.named or not (record.runs and record.runs[0].wording.has_number):
            return record.vector
        count = self.request.count
        is_list = record.form == "log" and len(record.runs[0].cells) > 1
        mark = mark_in(record.label, None if self.numbering.kind else count) if is_list or count == 1 else None
        return None if mark is None else VectorNumber(mark, NumberKind.MARK, record.line)

    def _learn(self, kind: Hashable, record: Record) -> tuple[int, bool]:
        """The number of inferences in such a record, and whether its cells are their elements and no more."""
        request, example = self.request, prepared(record, self.request)
        size, is_used = int(size_of(example, request)), record.role not in (LabelRole.EXPECTED, LabelRole.REMARK)
        count = 0
        if fits(example, request) and (is_used or request.label or size > 1):
            count = 1 if request.offset is not None else max(size // (request.count or size), 1)
        learnt = count, size == len(record.cells) and request.offset is None
        if record.cells:
            self._kinds[kind] = learnt
        if record.cells or not any(bool(count) == fits(each, request) for each in self.examples):
            self.examples.append(example)
        return learnt

    def _decode_batch(self) -> None:
        batch, self._batch, self._batch_size = self._batch, [], 0
        if batch:
            self._decode(batch)

    def _decode(self, batch: list[tuple[Record, Sequence[int]]]) -> None:
        """Records that are read together show more of their notation and precision. A bad one is found by halving."""
        vectors, record = list(chain.from_iterable(numbers for _, numbers in batch)), batch[0][0]
        request = self.request
        if len(batch) > 1:
            cells = list(chain.from_iterable(each.cells for each, _ in batch))
            record = replace(record, cells=cells, runs=[run for each, _ in batch for run in each.runs])
            request = replace(request, count=len(cells))
        try:
            dump = _elements(record, request)
        except InputError as error:
            if len(batch) > 1:
                self._decode(batch[: len(batch) // 2])
                self._decode(batch[len(batch) // 2 :])
                return
            if (foreign := _foreign_reals(record, request)) is None:
                self.unreadable = self.unreadable or str(error)
                return
            dump = foreign
        width, rest = divmod(dump.values.size, len(vectors))
        if rest or width > (self.request.count or width) or (width != self.request.count and not request.partial):
            self.unreadable = self.unreadable or f"{record} has {dump.values.size} values, expected {request.count}"
            return
        kind = width, dump.values.dtype, dump.low is None
        self._rows.setdefault(kind, Rows()).add(vectors, dump.in_rows(len(vectors)))


class ChecksumSeries:
    """The checksums of one tensor. With an ``occurrence``, only that one counts of each vector's."""

    def __init__(self, vectors: int, occurrence: int | None) -> None:
        self.numbering, self._occurrence = Numbering(vectors), occurrence
        self._rows = Rows()
        self._batch: list[tuple[int, int]] = []
        self._by_vector: dict[int | None, list[Checksum]] = {}

    def add(self, checksum: Checksum) -> None:
        if self._occurrence is None:
            self._take(checksum)
        else:
            named = checksum.vector and not checksum.vector.is_counter
            checksum = checksum if named else checksum._replace(vector=None)
            keep(self._by_vector.setdefault(checksum.vector and checksum.vector.number, []), checksum, self._occurrence)

    def rows(self) -> Rows:
        for kept in self._by_vector.values():
            if not -len(kept) <= (position := self._occurrence or 0) < len(kept):
                raise InputError(f"--occurrence {position} is out of range: there are {len(kept)}, counted from 0")
            self._take(kept[position])
        self._store()
        return self._rows

    def _take(self, checksum: Checksum) -> None:
        self._batch.append((self.numbering.take(checksum.vector, checksum.line)[0], checksum.crc))
        if len(self._batch) >= _BATCH // 16:
            self._store()

    def _store(self) -> None:
        pairs, self._batch = np.array(self._batch, np.int64).reshape(-1, 2), []
        self._rows.add(pairs[:, 0], Dump(pairs[:, 1:]))


def keep(kept: list[T], entry: T, position: int) -> None:
    """Keeps as many of the first or the last entries as it takes to find the one at ``position``."""
    if position < 0 or len(kept) <= position:
        kept.append(entry)
    if len(kept) > -2 * position > 0:
        del kept[:position]


def _elements(record: Record, request: Request) -> Dump:
    span = () if request.offset is None else (request.offset, request.count)
    return elements_of(prepared(record, request), request, *span)


def _foreign_reals(record: Record, request: Request) -> Dump | None:
    """Reals that no code of an integer tensor gives are what the board has shown all the same."""
    if request.dtype.kind in "iu" and any(each.notation == "real" for each in prepared(record, request).readings):
        with suppress(InputError):
            dump = _elements(record, replace(request, dtype=np.dtype(np.float32), notation="real"))
            return replace(dump, notes=(str(record), f"real values that no {request.dtype} code of this tensor gives"))
    return None
