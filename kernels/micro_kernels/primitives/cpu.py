"""The modelled CPUs. Each states all that it and its toolchain decide, so that no code needs to know it by name."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from micro_kernels.primitives import libm
from micro_kernels.primitives.arrays import Array, Floats
from micro_kernels.primitives.casts import Casts
from micro_kernels.primitives.floats import fused_multiply_add, unfused_multiply_add
from micro_kernels.primitives.libm import Libm
from micro_kernels.status import OutsideModelError


@dataclass(frozen=True)
class Cpu:
    """A processor with its toolchain. The properties are independent: vary one with ``dataclasses.replace``."""

    name: str
    architecture: Literal["x86-64", "arm", "riscv", "xtensa"]
    contracts: bool
    """Whether the compiler fuses a kernel's float32 ``a * b + c``. The C library is prebuilt and does not follow."""
    libm: Libm
    casts: Casts
    masks_shifts: bool
    """Whether a shift by 32 bits or more takes its count modulo 32. Otherwise it shifts all bits out."""
    single_fpu: bool
    double_fpu: bool
    vector_extension: Literal["dsp", "helium", "pie-s3", "pie-p4"] | None
    """The widest one that a kernel library has code for."""
    pointer_bytes: int
    int32_is_long: bool
    """Whether ``int32_t`` is ``long``, as on bare metal, so that an ``int`` pointer may not alias it."""
    is_thumb_1: bool = False
    """Whether it is an Arm core without Thumb-2, which also traps on unaligned accesses."""

    @property
    def floats_are_modelled(self) -> bool:
        return self.libm is not libm.UNMEASURED

    @property
    def arithmetic(self) -> Hashable:
        """The properties that a kernel computes with. The others only select kernels and libraries."""
        return self.contracts, self.libm, self.casts, self.masks_shifts

    def multiply_add(self, a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Floats:
        """``a * b + c`` in float32, broadcast: one rounding if the compiler contracts, else two."""
        if not self.floats_are_modelled:
            raise OutsideModelError("it computes in floats, of which nothing is measured for this CPU")
        return fused_multiply_add(a, b, c) if self.contracts else unfused_multiply_add(a, b, c)

    @np.errstate(all="ignore")
    def to_int(self, x: ArrayLike, dtype: DTypeLike) -> Array:
        """The C cast of floats or doubles to int64 or a narrower type: toward zero, then as `Casts` says.

        A type of 8 or 16 bits takes the low bits of the 32-bit result.
        """
        return np.asarray(self.casts.convert(np.asarray(x), np.dtype(dtype))).astype(dtype)


def with_tizenrt_libm(cpu: Cpu) -> Cpu:
    """The same CPU linked to TizenRT's library. That is built with the firmware, so settle ``contracts`` first."""
    fused = libm.TIZENRT_DOUBLE_FPU if cpu.double_fpu else libm.TIZENRT
    return replace(cpu, libm=fused if cpu.contracts else libm.TIZENRT_UNFUSED)


def with_picolibc(cpu: Cpu) -> Cpu:
    """The same CPU linked to picolibc. libgcc's assembly has the casts and, unless an FPU does, the sums of doubles."""
    return replace(cpu, libm=libm.PICOLIBC_THUMB_2 if cpu.casts is Casts.ARM and not cpu.double_fpu else libm.PICOLIBC)


HOST = Cpu(
    "host", "x86-64", contracts=False, libm=libm.GLIBC, casts=Casts.X86, masks_shifts=True,
    single_fpu=True, double_fpu=True, vector_extension=None, pointer_bytes=8, int32_is_long=False,
)  # fmt: skip
"""x86-64 with glibc, whatever machine this runs on."""

_M3 = Cpu(
    "cortex-m3", "arm", contracts=False, libm=libm.NEWLIB_SOFT_FLOAT, casts=Casts.ARM, masks_shifts=False,
    single_fpu=False, double_fpu=False, vector_extension=None, pointer_bytes=4, int32_is_long=True,
)  # fmt: skip
_M0 = replace(_M3, name="cortex-m0plus", libm=libm.NEWLIB_THUMB_1, casts=Casts.THUMB_1, is_thumb_1=True)
_M4 = replace(
    _M3, name="cortex-m4", contracts=True, libm=libm.NEWLIB_SINGLE_FPU, single_fpu=True, vector_extension="dsp"
)
_M7 = replace(_M4, name="cortex-m7", libm=libm.NEWLIB_DOUBLE_FPU, double_fpu=True)
_M55 = replace(_M7, name="cortex-m55", vector_extension="helium")
_RV32IMC = replace(
    _M3, name="rv32imc", architecture="riscv", libm=libm.NEWLIB_4_SOFT_FLOAT, casts=Casts.RISCV, masks_shifts=True
)
_RV32IMAFC = replace(
    _RV32IMC, name="rv32imafc", contracts=True, libm=libm.NEWLIB_4_RISCV_FPU, casts=Casts.RISCV_FPU, single_fpu=True
)

CPUS: Mapping[str, Cpu] = MappingProxyType(
    {cpu.name: cpu for cpu in (HOST, _M3, _M4, _M55, _M7, _M0, _RV32IMC, _RV32IMAFC)}
)
"""The processors that are modelled in full, by name. Each is built with GCC 12.2 at ``-O2``, using all its FPU."""

XTENSA = replace(_RV32IMC, name="xtensa", architecture="xtensa", libm=libm.UNMEASURED)
"""The LX6 and LX7 of the ESP32, S2 and S3. Only what concerns integers is known of them."""
