"""An ELF file as plain values. pyelftools is slow to import, so import this module only for such a file."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.construct.core import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from micro_rt.errors import InputError

_DAMAGE = (
    *(ELFError, ConstructError, struct.error, zlib.error),
    *(ArithmeticError, AssertionError, AttributeError, LookupError, MemoryError, RecursionError, TypeError, ValueError),
)
"""What pyelftools raises when it follows a wrong offset, size or index."""
_MOST_ATTRIBUTES = 256
"""pyelftools reads a list of attributes whose length is 0 without end."""


class Section(NamedTuple):
    """Bytes that are loaded into the device."""

    address: int
    data: bytes


class Symbol(NamedTuple):
    """A symbol. ``section`` is a key of `Elf.sections`, or None if it has no bytes there; ``offset`` is within that."""

    name: str
    section: int | None
    offset: int
    size: int
    is_function: bool

    @property
    def plain_name(self) -> str:
        """A C++ name without its mangling, parameters and anonymous namespaces."""
        head = re.match(r"_Z(N?)K?", self.name)
        rest, words = self.name[head.end() :] if head else "", list[str]()
        while head and (head[1] or not words) and (length := re.match(r"L?(\d{1,3})", rest)):
            end = length.end() + int(length[1])
            words, rest = [*words, rest[length.end() : end]], rest[end:]
        return "::".join(word for word in words if not word.startswith("_GLOBAL__N")) or self.name


@dataclass(frozen=True)
class Elf:
    """What micro-rt needs of an ELF file."""

    machine: str
    """Such as ``ARM``."""
    bits: int
    is_little_endian: bool
    is_linked: bool
    sections: dict[int, Section]
    symbols: list[Symbol]
    """Empty if the file is stripped."""
    attributes: dict[str, Any]
    """The build attributes of Arm or RISC-V, such as ``TAG_CPU_ARCH``."""
    tools: str
    """The text in which compilers leave their names and, with ``-g``, their flags. A line for each string."""


def read_elf(data: bytes, name: str) -> Elf:
    """``name`` is for messages."""
    with _damage_reported(name):
        file = ELFFile(io.BytesIO(data))
        every = list(file.iter_sections())
        if any(each["sh_offset"] + each["sh_size"] > len(data) for each in every if each["sh_type"] != "SHT_NOBITS"):
            raise ELFError("a section lies beyond the end of the file")
        sections = {index: Section(each["sh_addr"], each.data()) for index, each in enumerate(every) if _loads(each)}
        if not every:
            sections = dict(enumerate(Section(each["p_paddr"], each.data()) for each in file.iter_segments("PT_LOAD")))
        is_linked = file["e_type"] != "ET_REL"
        tables = [each for each in every if each["sh_type"] == "SHT_SYMTAB"]
        strings = b"\0".join(each.data() for each in every if each.name in (".comment", ".debug_str"))
        return Elf(
            machine=str(file["e_machine"]).removeprefix("EM_"),
            bits=file.elfclass,
            is_little_endian=file.little_endian,
            is_linked=is_linked,
            sections=sections,
            symbols=[each for table in tables[:1] for each in _symbols(table, sections, file["e_machine"], is_linked)],
            attributes={tag: value for each in every for tag, value in _attributes(each)},
            tools=strings.replace(b"\0", b"\n").decode("ascii", "replace"),
        )


@contextmanager
def _damage_reported(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{name} is an ELF file that is cut short or damaged ({error!s:.100})") from None


def _loads(section: Any) -> bool:
    return bool(section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] == "SHT_PROGBITS")


def _symbols(table: Any, sections: dict[int, Section], machine: str, is_linked: bool) -> Iterator[Symbol]:
    for each in table.iter_symbols():
        kind, index = each["st_info"]["type"], each["st_shndx"]
        if not each.name or kind in ("STT_FILE", "STT_SECTION") or (index == "SHN_UNDEF" and kind != "STT_FUNC"):
            continue
        is_function, section = kind == "STT_FUNC", sections.get(index)
        thumb_bit = each["st_value"] & 1 if is_function and machine == "EM_ARM" else 0
        offset = each["st_value"] - thumb_bit - (section.address if section and is_linked else 0)
        yield Symbol(each.name, index if section and offset >= 0 else None, offset, each["st_size"], is_function)


def _attributes(section: Any) -> Iterator[tuple[str, Any]]:
    """Those of the first list, which is the standard one."""
    if section["sh_type"] not in ("SHT_ARM_ATTRIBUTES", "SHT_RISCV_ATTRIBUTES"):
        return
    for vendor in islice(section.iter_subsections(), 1):
        for scope in islice(vendor.iter_subsubsections(), 1):
            for attribute in islice(scope.iter_attributes(), _MOST_ATTRIBUTES):
                yield attribute.tag, attribute.value
