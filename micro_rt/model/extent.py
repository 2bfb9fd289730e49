"""Where a model ends among other bytes. A flatbuffer does not state its length, so its objects are followed."""

import re
import struct
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from micro_rt.model.tensor_types import round_up

_Table: TypeAlias = Mapping[int, "_Field"]
_Field: TypeAlias = "int | str | _Table | list[_Table]"
"""A vector's element size, a string, a table, or a vector of tables."""

_STRING, _WEIGHTS = "string", "weights"
_TENSOR: _Table = {0: 4, 3: _STRING, 4: {0: 4, 1: 4, 2: 4, 3: 8}, 7: 4}
_OPERATOR: _Table = {1: 4, 2: 4, 4: {}, 5: 1, 7: 1, 8: 4}
_MODEL: _Table = {
    1: [{1: _STRING}],  # operator codes
    2: [{0: [_TENSOR], 1: 4, 2: 4, 3: [_OPERATOR], 4: _STRING}],  # subgraphs
    3: _STRING,  # description
    4: [{0: _WEIGHTS}],  # buffers
    5: 4,  # metadata buffers
    6: [{0: _STRING}],  # metadata
    7: [{0: [{0: _STRING}], 1: [{0: _STRING}], 2: _STRING}],  # signatures
}
"""By slot, the schema's fields that point to other objects. Those within options never come last."""

_VERSION, _SUBGRAPHS = 0, 2
_LATEST_VERSION = 3
_WEIGHT_ALIGNMENT = 16
_ZIP_END = re.compile(rb"PK\x05\x06\0{4}.{12}\0\0", re.DOTALL)


class Extent(NamedTuple):
    """The bytes that a model's objects need, and the length of the file that it most likely was."""

    needed: int
    length: int
    is_certain: bool


def begins_model(data: memoryview) -> bool:
    """Whether there is a root table with subgraphs. The identifier alone is in any code that checks it."""
    walk = _Walk(data)
    try:
        fields = walk.fields(walk.word(0), _SUBGRAPHS + 1)
        return _SUBGRAPHS in fields and (_VERSION not in fields or walk.word(fields[_VERSION]) <= _LATEST_VERSION)
    except LookupError:
        return False


def extent_of(data: memoryview) -> Extent | None:
    """None if the model that begins these bytes reaches beyond them."""
    walk = _Walk(data)
    try:
        walk.follow(0, _MODEL)
    except LookupError:
        return None
    length = round_up(walk.end, 4)
    padded = length
    if walk.weights and walk.weights_end == walk.end and not any(at % _WEIGHT_ALIGNMENT for at in walk.weights):
        padded = round_up(length, _WEIGHT_ALIGNMENT)  # a builder that aligns weights pads behind them
    if padded > len(data) or any(data[length:padded]):
        padded = length
    if bytes(data[padded : padded + 4]) == b"PK\x03\x04" and (end := _ZIP_END.search(data, padded)):
        return Extent(walk.end, end.end(), True)  # the files that TFLite's metadata tools append, such as labels
    return Extent(walk.end, padded, padded == length or len(walk.weights) >= 8)


class _Walk:
    """Visits every object once, and raises `LookupError` at one that is out of bounds."""

    def __init__(self, data: memoryview) -> None:
        self.data = data
        self.end = self.weights_end = 0
        self.weights: list[int] = []
        self._seen: set[int] = set()
        self._budget = len(data) // 4

    def word(self, at: int, form: str = "<I") -> int:
        self._reach(at, struct.calcsize(form))
        return int(struct.unpack_from(form, self.data, at)[0])

    def fields(self, table: int, slots: int) -> dict[int, int]:
        """The position of each field that is present among the first slots."""
        vtable = table - self.word(table, "<i")
        size = self.word(vtable, "<H")
        self._reach(vtable, size)
        self._reach(table, self.word(vtable + 2, "<H"))
        offsets = (self.word(vtable + 4 + 2 * slot, "<H") for slot in range(min(slots, size // 2 - 2)))
        return {slot: table + offset for slot, offset in enumerate(offsets) if offset}

    def follow(self, pointer: int, kind: _Field) -> None:
        self._budget -= 1
        if self._budget < 0:
            raise IndexError("more pointers than fit")
        if (at := pointer + self.word(pointer)) in self._seen:
            return
        self._seen.add(at)
        if isinstance(kind, Mapping):
            for slot, field in self.fields(at, max(kind, default=0) + 1).items():
                if slot in kind:
                    self.follow(field, kind[slot])
            return
        count, first = self.word(at), at + 4
        if isinstance(kind, list):
            for index in range(count):
                self.follow(first + 4 * index, kind[0])
        else:
            self._reach(first, count * kind if isinstance(kind, int) else count + (kind == _STRING))
            if kind == _WEIGHTS and count:
                self.weights.append(first)
                self.weights_end = max(self.weights_end, first + count)

    def _reach(self, at: int, size: int) -> None:
        if at < 0 or at + size > len(self.data):
            raise IndexError(at)
        self.end = max(self.end, at + size)
