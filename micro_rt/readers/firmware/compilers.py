"""The signs that a firmware was compiled in a way that no target models."""

import re

from micro_rt.files.elf import Elf
from micro_rt.readers.firmware.findings import Findings
from micro_rt.readers.firmware.linked import first_match

_OTHER_COMPILERS = re.compile(r"^(?:Component: )?(A(?:rm|RM) Compiler|IAR)\b", re.MULTILINE)
_CLANG = re.compile(r"clang version \d")
_FAST_MATH = re.compile(r"^GNU C\+\+.* (-Ofast|-ffast-math|-funsafe-math-optimizations)\b", re.MULTILINE)
"""Only in C++, the language of the float kernels. An integer library such as CMSIS-NN may have these flags."""


def check_compilers(elf: Elf, fuses: bool, findings: Findings) -> None:
    """The file names the compilers of its libraries too, so a name is a doubt and never decides the target."""
    if other := _OTHER_COMPILERS.search(elf.tools):
        findings.doubts.append(f"it is built with {other[1]}, whose floats and C library are not modelled")
    elif fuses and _CLANG.search(elf.tools):
        findings.doubts.append("Clang fuses only within a statement, and GCC beyond, so some float kernels may differ")
    flag = _FAST_MATH.search(elf.tools)
    if sign := flag[1] if flag else first_match(elf, r"(__arm_)?set_fast_math$"):
        findings.doubts.append(f"it has code that is built for fast maths ({sign}). No target has such a float softmax")
    else:
        findings.unseen.append("-Ofast")
