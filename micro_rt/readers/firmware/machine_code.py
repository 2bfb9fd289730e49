"""The instructions of a firmware's functions, as far as floats and calls go. Thumb and RISC-V only."""

import re
import struct
from bisect import bisect_left
from collections.abc import Iterator
from enum import Enum, auto

from micro_rt.files.elf import Elf, Symbol


class Float(Enum):
    """A kind of float32 instruction."""

    FUSED = auto()
    FUSED_VECTOR = auto()
    CHAINED = auto()
    """A product that is rounded, and then added, in one instruction."""
    MULTIPLY = auto()
    ADD = auto()


_FLOATS = {
    "ARM": (
        (0xFFB0_0F10, 0xEEA0_0A00, Float.FUSED),  # VFMA, VFMS
        (0xFFB0_0F10, 0xEE90_0A00, Float.FUSED),  # VFNMA, VFNMS
        (0xFF91_1F51, 0xEF00_0C50, Float.FUSED_VECTOR),  # Helium's VFMA, VFMS
        (0xFFA0_0F10, 0xEE00_0A00, Float.CHAINED),  # VMLA, VMLS, VNMLA, VNMLS
        (0xFFB0_0F10, 0xEE20_0A00, Float.MULTIPLY),  # VMUL, VNMUL
        (0xFFB0_0F10, 0xEE30_0A00, Float.ADD),  # VADD, VSUB
    ),
    "RISCV": (
        (0x0600_0073, 0x0000_0043, Float.FUSED),  # FMADD.S, FMSUB.S, FNMSUB.S, FNMADD.S
        (0xFE00_007F, 0x1000_0053, Float.MULTIPLY),  # FMUL.S
        (0xF600_007F, 0x0000_0053, Float.ADD),  # FADD.S, FSUB.S
    ),
}
"""A mask and the bits under it. A Thumb instruction has its first halfword on top."""


class MachineCode:
    """The code of the functions whose mangled names begin with a pattern. It is empty on other machines."""

    def __init__(self, elf: Elf, pattern: str) -> None:
        self._elf = elf
        marks = (each for each in elf.symbols if re.match(r"\$[dtx]", each.name))
        self._marks = sorted((each.section or 0, each.offset, each.name[1] != "d") for each in marks)
        """Where code and constants take turns: a section, an offset, and whether code follows."""
        chosen = (each for each in elf.symbols if each.is_function and re.match(pattern, each.name))
        self._words = {each: list(self._long_instructions(each)) for each in chosen if elf.machine in _FLOATS}

    def floats(self) -> dict[Symbol, set[Float]]:
        """The kinds of float instruction in each function."""
        encodings = _FLOATS.get(self._elf.machine, ())
        return {
            function: {kind for _, word in words for mask, bits, kind in encodings if word & mask == bits}
            for function, words in self._words.items()
        }

    def never_calls(self, pattern: str) -> bool:
        """Whether no BL or B.W leads to a function of such a name, or to its veneer. False unless the code is Thumb."""
        if self._elf.machine != "ARM":
            return False
        named = (each for each in self._elf.symbols if re.match(f"(__)?(?:{pattern})", each.name))
        entries = {self._elf.sections[each.section].address + each.offset for each in named if each.section}
        branches = (each for words in self._words.values() for each in words if each[1] & 0xF800_9000 == 0xF000_9000)
        return not any(address + 4 + _branch_offset(word) in entries for address, word in branches)

    def _long_instructions(self, function: Symbol) -> Iterator[tuple[int, int]]:
        """Each 32-bit instruction with its address. In both sets, the first halfword tells the length."""
        is_arm = self._elf.machine == "ARM"
        for address, code in self._stretches(function):
            halfwords = enumerate(struct.unpack_from(f"<{len(code) // 2}H", code))
            for index, first in halfwords:
                if first >= 0xE800 if is_arm else first & 3 == 3:
                    _, second = next(halfwords, (0, 0))
                    yield address + 2 * index, first << 16 | second if is_arm else second << 16 | first

    def _stretches(self, function: Symbol) -> Iterator[tuple[int, bytes]]:
        """A function's instructions, without the constants between them."""
        if (index := function.section) is None:
            return
        section, start, end = self._elf.sections[index], function.offset, function.offset + function.size
        inner = self._marks[bisect_left(self._marks, (index, start + 1)) : bisect_left(self._marks, (index, end))]
        is_code = True
        for _, offset, code_follows in [*inner, (index, end, False)]:
            if is_code:
                yield section.address + start, section.data[start:offset]
            start, is_code = offset, code_follows


def _branch_offset(word: int) -> int:
    """The two bits below the sign are stored inverted unless it is set."""
    sign = word >> 26 & 1
    upper = ((word >> 13 & 1) << 1 | word >> 11 & 1) ^ (0 if sign else 3)
    return (upper << 22 | (word >> 16 & 0x3FF) << 12 | (word & 0x7FF) << 1) - (sign << 24)
