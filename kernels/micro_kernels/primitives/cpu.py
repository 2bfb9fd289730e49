"""What a processor and its toolchain decide about floating point: contraction, the C library, and casts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from micro_kernels.primitives.arrays import Array, Doubles, Floats, Ints
from micro_kernels.primitives.fixed_point import INT32_MAX, INT32_MIN
from micro_kernels.primitives.floats import fused_multiply_add, unfused_multiply_add
from micro_kernels.primitives.libm import (
    GLIBC,
    NEWLIB_DOUBLE_FPU,
    NEWLIB_SINGLE_FPU,
    NEWLIB_SOFT_FLOAT,
    TIZENRT,
    TIZENRT_DOUBLE_FPU,
    TIZENRT_UNFUSED,
    Libm,
)


class Casts(Enum):
    """What a cast from floating point makes of NaN and of values out of range, which C leaves undefined."""

    X86 = "x86"
    """Both give the most negative int32; for uint32 and int64, the most negative int64."""
    ARM = "arm"
    """NaN gives 0, and the rest saturates to int32, or to uint32 for an unsigned type."""


@dataclass(frozen=True)
class Cpu:
    """A processor with its toolchain. The three properties are independent: vary one with ``dataclasses.replace``."""

    name: str
    contracts: bool
    """Whether the compiler fuses a kernel's float32 ``a * b + c``. The C library is prebuilt and does not follow."""
    libm: Libm
    casts: Casts

    def multiply_add(self, a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Floats:
        """``a * b + c`` in float32, broadcast: one rounding if the compiler contracts, else two."""
        return fused_multiply_add(a, b, c) if self.contracts else unfused_multiply_add(a, b, c)

    @np.errstate(all="ignore")
    def to_int(self, x: ArrayLike, dtype: DTypeLike) -> Array:
        """The C cast of floats or doubles to int64 or a narrower type: toward zero, then as `Casts` says.

        A type of 8 or 16 bits takes the low bits of the 32-bit result.
        """
        convert = _convert_on_arm if self.casts is Casts.ARM else _convert_on_x86
        return np.asarray(convert(np.asarray(x, np.float64), np.dtype(dtype))).astype(dtype)


def with_tizenrt_libm(cpu: Cpu) -> Cpu:
    """The same CPU linked to TizenRT's library. That is built with the firmware, so settle ``contracts`` first."""
    if not cpu.contracts:
        return replace(cpu, libm=TIZENRT_UNFUSED)
    return replace(cpu, libm=TIZENRT_DOUBLE_FPU if cpu.libm in (NEWLIB_DOUBLE_FPU, TIZENRT_DOUBLE_FPU) else TIZENRT)


def _convert_on_x86(x: Doubles, dtype: np.dtype[np.generic]) -> Ints:
    """CVTTSS2SI and CVTTSD2SI, in the narrower register that holds every value of the type."""
    limit = 2.0**31 if np.can_cast(dtype, np.int32) else 2.0**63
    return np.where(np.abs(x) < limit, x, -limit).astype(np.int64)


def _convert_on_arm(x: Doubles, dtype: np.dtype[np.generic]) -> Ints:
    """VCVT. For 64 bits, libgcc converts the two words of the magnitude one by one and then applies the sign."""
    if dtype.itemsize < 8:
        return _vcvt(x, signed=dtype.kind == "i")
    high = _vcvt(np.abs(x) / 2**32, signed=False)
    magnitude = high << 32 | _vcvt(np.abs(x) - high * 2.0**32, signed=False)
    return np.where(x < 0, -magnitude, magnitude)


def _vcvt(x: Doubles, *, signed: bool) -> Ints:
    low, high = (INT32_MIN, INT32_MAX) if signed else (0, 2**32 - 1)
    return np.where(np.isnan(x), 0, np.clip(x, low, high)).astype(np.int64)


HOST = Cpu("host", contracts=False, libm=GLIBC, casts=Casts.X86)
"""x86-64 with glibc, whatever machine this runs on."""

CPUS: Mapping[str, Cpu] = MappingProxyType(
    {
        cpu.name: cpu
        for cpu in (
            HOST,
            Cpu("cortex-m3", contracts=False, libm=NEWLIB_SOFT_FLOAT, casts=Casts.ARM),
            Cpu("cortex-m4", contracts=True, libm=NEWLIB_SINGLE_FPU, casts=Casts.ARM),
            Cpu("cortex-m55", contracts=True, libm=NEWLIB_DOUBLE_FPU, casts=Casts.ARM),
            Cpu("cortex-m7", contracts=True, libm=NEWLIB_DOUBLE_FPU, casts=Casts.ARM),
        )
    }
)
"""The modelled processors by name. A Cortex-M is built with GCC 12.2 at ``-O2`` and newlib 3.3, using all its FPU."""
