"""The models in a firmware image: an ELF file, Intel HEX, S-records, or the raw bytes of flash."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from micro_rt.errors import InputError, ModelError
from micro_rt.files.hex_files import hex_segments
from micro_rt.files.signatures import FileType
from micro_rt.files.text import decode_text
from micro_rt.model import schema
from micro_rt.model.extent import Extent, begins_model, extent_of

_IDENTIFIER = re.compile(b"|".join(schema.IDENTIFIERS.values()))
_IDENTIFIER_OFFSET = 4
_MOST_PADDING = 15


class Embedded(NamedTuple):
    """A model in an image. ``data`` is None if it is cut short or damaged."""

    address: int
    symbol: str | None
    data: bytes | None
    has_certain_length: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        """The words by which a user can choose it."""
        return (*([self.symbol] if self.symbol else []), f"{self.address:#x}")

    def __str__(self) -> str:
        return f"{' at '.join(self.names)} ({'damaged' if self.data is None else f'{len(self.data):,} bytes'})"


def embedded_models(data: bytes, name: str) -> list[Embedded]:
    """Every model in the file, by address. ``name`` is for messages."""
    try:
        if FileType.ELF.matches(data):
            return list(_in_elf(data, name))
    except InputError as error:
        raise ModelError(str(error)) from None
    if not FileType.HEX.matches(data):
        return list(_in_memory(0, data, {}))
    try:
        segments = hex_segments(decode_text(data).split("\n"))
    except InputError as error:
        raise ModelError(f"{name}: {error}") from None
    return [model for each in segments for model in _in_memory(each.address, each.data, {})]


def _in_elf(data: bytes, name: str) -> Iterator[Embedded]:
    from micro_rt.files.elf import read_elf

    elf = read_elf(data, name)
    named = sorted((each for each in elf.symbols if not each.name.startswith("$")), key=lambda each: each.size)
    for index, section in elf.sections.items():
        if _IDENTIFIER.search(section.data):
            arrays = {each.offset: (each.plain_name, each.size) for each in named if each.section == index}
            yield from _in_memory(section.address, section.data, arrays)


def _in_memory(address: int, memory: bytes, arrays: Mapping[int, tuple[str, int]]) -> Iterator[Embedded]:
    """``arrays`` has the name and the size of each symbol, by its offset. A size of 0 is unknown."""
    end = 0
    for found in _IDENTIFIER.finditer(memory, _IDENTIFIER_OFFSET):
        start = found.start() - _IDENTIFIER_OFFSET
        if start < end or not begins_model(memoryview(memory)[start:]):
            continue
        symbol, size = arrays.get(start, (None, 0))
        room = memoryview(memory)[start : start + size if size else None]
        if (extent := extent_of(room)) is None:
            yield Embedded(address + start, symbol, None)
            continue
        end = start + (_length_in_array(room, extent) if size else extent.length)
        yield Embedded(address + start, symbol, memory[start:end], bool(size) or extent.is_certain)


def _length_in_array(array: memoryview, extent: Extent) -> int:
    """The array's, unless that has a string's closing zero, or is a slot with room to spare."""
    rest = bytes(array[extent.length :])
    is_padding = len(array) % 4 == 0 and len(array) - extent.needed <= _MOST_PADDING
    return len(array) if is_padding or rest.strip(b"\0\xff") else extent.length
