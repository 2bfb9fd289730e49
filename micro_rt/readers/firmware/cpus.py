"""The core that a firmware's build attributes describe, and the modelled CPU that has its properties."""

import re
from typing import NamedTuple

from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import InputError, NotModelledError
from micro_rt.files.elf import Elf
from micro_rt.readers.firmware.findings import Findings
from micro_rt.readers.firmware.linked import first_match
from micro_rt.targets.declaration import Runtime

_M_PROFILES = {
    10: "Armv7-M", 11: "Armv6-M", 12: "Armv6-M", 13: "Armv7E-M", 16: "Armv8-M Baseline", 17: "Armv8-M Mainline",
    21: "Armv8.1-M",
}  # fmt: skip
"""By the value of ``Tag_CPU_arch``."""
_THUMB_1, _WITH_DSP = (11, 12, 16), 13
_SINGLE_PRECISION_ONLY = 1
_FPV4, _FPV5 = 5, 7
"""The least values of ``Tag_FP_arch``. On a Cortex-M, only the latter comes with doubles."""


class Core(NamedTuple):
    """The properties of `Cpu` that an ELF file shows. They are those that the build uses; the chip may have more."""

    title: str
    architecture: str
    single_fpu: bool = False
    double_fpu: bool = False
    vector_extension: str | None = None
    is_thumb_1: bool = False

    def __str__(self) -> str:
        precision = "double" if self.double_fpu else "single"
        fpu = f"a {precision}-precision FPU" if self.single_fpu else "soft floats"
        details = fpu + (f" and the {self.vector_extension} extension" if self.vector_extension else "")
        return f"{self.title} with {details}" if self.architecture in ("arm", "riscv") else self.title


def core_of(elf: Elf) -> Core:
    match elf.machine, elf.bits, elf.is_little_endian:
        case "ARM", 32, True:
            return _arm_core(elf)
        case "RISCV", 32, True:
            return _riscv_core(elf)
        case "XTENSA", 32, True:
            return Core("Xtensa", "xtensa")
        case "X86_64", 64, True:
            return Core("x86-64", "x86-64", single_fpu=True, double_fpu=True)
    order = "" if elf.is_little_endian else "big-endian "
    raise NotModelledError(f"the firmware is for a {order}{elf.bits}-bit {elf.machine}, and no such CPU is modelled")


def nearest_cpu(core: Core, elf: Elf, runtime: Runtime, findings: Findings) -> Cpu:
    """Floats count first, as they reach every runtime. A vector extension only selects a library's kernels."""
    assert runtime.symbols
    for extension, pattern in runtime.symbols.vector_extensions.items():
        if symbol := first_match(elf, pattern):
            core = core._replace(title=f"{core.title} (by {symbol})", vector_extension=extension)

    def differences(cpu: Cpu) -> tuple[bool, ...]:
        names = "is_thumb_1", "single_fpu", "double_fpu", "vector_extension"
        return tuple(getattr(cpu, name) != getattr(core, name) for name in names)

    candidates = [cpu for cpu in runtime.cpus.values() if cpu.architecture == core.architecture]
    if not candidates:
        raise NotModelledError(f"the firmware has {runtime.name} on {core}, where it is not modelled")
    cpu = min(candidates, key=differences)
    findings.evidence["CPU"] = str(core)
    *floats_differ, vectors_differ = differences(cpu)
    if any(floats_differ):
        findings.doubts.append(f"no modelled CPU has this FPU, so float results may differ from those of {cpu.name}")
    elif core.double_fpu and (symbol := first_match(elf, "__aeabi_dmul$")):
        findings.doubts.append(f"it links {symbol}, so some of its code may be for an FPU without doubles")
    if vectors_differ and runtime.vector_operators:
        findings.doubts.append(
            f"no modelled CPU has both these floats and this vector extension. {cpu.name} has the floats, but the"
            " library runs other kernels there, with other hazards and another arena"
        )
    return cpu


def _arm_core(elf: Elf) -> Core:
    tags = elf.attributes
    if "TAG_CPU_ARCH" not in tags:
        raise InputError("it has no .ARM.attributes section, which tells the core. The linker script may discard that")
    version, fpu = tags["TAG_CPU_ARCH"], tags.get("TAG_FP_ARCH", 0)
    is_m_profile = version in _M_PROFILES and tags.get("TAG_CPU_ARCH_PROFILE") == ord("M")
    if not is_m_profile or 0 < fpu < _FPV4:
        raise NotModelledError("the firmware is for an Arm core that is no Cortex-M, and only those are modelled")
    has_dsp = version == _WITH_DSP or tags.get("TAG_DSP_EXTENSION")
    return Core(
        _M_PROFILES[version],
        "arm",
        single_fpu=fpu > 0,
        double_fpu=fpu >= _FPV5 and tags.get("TAG_ABI_HARDFP_USE") != _SINGLE_PRECISION_ONLY,
        vector_extension="helium" if tags.get("TAG_MVE_ARCH") else "dsp" if has_dsp else None,
        is_thumb_1=version in _THUMB_1,
    )


def _riscv_core(elf: Elf) -> Core:
    """The attribute reads like ``rv32i2p1_m2p0_f2p2_zicsr2p0``."""
    if not (found := re.match(r"rv32(\w+)", str(elf.attributes.get("TAG_ARCH")))):
        raise InputError(
            "it has no .riscv.attributes section, which tells the core. The linker script may discard that"
        )
    extensions = [re.sub(r"\d+p\d+", "", each) for each in found[1].split("_")]
    letters = "".join(each for each in extensions if not each.startswith(("z", "x", "s")))
    return Core(
        f"rv32{letters}", "riscv", single_fpu="f" in letters or "zfinx" in extensions, double_fpu="d" in letters
    )
