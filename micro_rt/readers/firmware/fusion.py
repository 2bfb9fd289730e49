"""Whether a firmware's kernels fuse ``a * b + c``, read from their machine code.

Only the runtime's own functions count: a prebuilt C library has fused instructions whatever the firmware's flags are.
"""

import re

from micro_kernels.primitives.cpu import Cpu
from micro_rt.files.elf import Symbol
from micro_rt.files.text import counted
from micro_rt.readers.firmware.findings import Findings
from micro_rt.readers.firmware.machine_code import Float, MachineCode

_FLOAT_SUMS = re.compile(r"\d(Depthwise|Transpose)?(Conv|FullyConnected)(Float|2D)?[EI].*PKf")
"""The mangled name of a kernel that is all sums of products."""


def kernels_fuse(kernels: MachineCode, cpu: Cpu, findings: Findings) -> bool:
    """If they have nothing to fuse, it makes no difference, and the answer is the CPU's default."""
    kinds = kernels.floats()
    if not cpu.contracts:
        if cpu.single_fpu:
            findings.unseen.append("fused multiply-adds under -march")
        elif in_hardware := [each for each, has in kinds.items() if has]:
            findings.doubts.append(f"{_example(in_hardware)} uses an FPU that the build attributes do not name")
        return False
    fused = [each for each, has in kinds.items() if has & {Float.FUSED, Float.FUSED_VECTOR}]
    apart = [each for each, has in kinds.items() if Float.CHAINED in has or has >= {Float.MULTIPLY, Float.ADD}]
    if vectorized := [each for each in fused if Float.FUSED_VECTOR in kinds[each]]:
        findings.doubts.append(f"{_example(vectorized)} has vectorized floats, which may be summed in another order")
    if fused:
        findings.evidence["fusion"] = f"yes, in {counted(len(fused), 'function')}, such as {_example(fused)}"
        if mixed := [each for each in apart if each not in fused and _FLOAT_SUMS.search(each.name)]:
            findings.doubts.append(f"some kernels fuse, but {_example(mixed)} does not. No target mixes the two")
    elif apart:
        findings.evidence["fusion"] = f"none; {_example(apart)} multiplies and adds with two roundings"
    else:
        findings.evidence["fusion"] = "not seen, as no kernel both multiplies and adds floats"
    return bool(fused or not apart)


def _example(functions: list[Symbol]) -> str:
    return max(functions, key=lambda each: bool(_FLOAT_SUMS.search(each.name))).plain_name
