"""The modelled CPUs. Each states all that it and its toolchain decide, so that no code needs to know it by name."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from types import MappingProxyType
from typing import Literal, Self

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


class Casts(Enum):
    """A rule for casting NaN and floats out of range to integers, which C leaves undefined: a name and its function."""

    X86 = "x86", _convert_on_x86
    """Both give the most negative int32; for uint32 and int64, the most negative int64."""
    ARM = "arm", _convert_on_arm
    """NaN gives 0, and the rest saturates to int32, or to uint32 for an unsigned type."""

    convert: Callable[[Doubles, np.dtype[np.generic]], Ints]

    def __new__(cls, name: str, convert: Callable[[Doubles, np.dtype[np.generic]], Ints]) -> Self:
        member = object.__new__(cls)
        member._value_, member.convert = name, convert
        return member


@dataclass(frozen=True)
class Cpu:
    """A processor with its toolchain. The properties are independent: vary one with ``dataclasses.replace``."""

    name: str
    contracts: bool
    """Whether the compiler fuses a kernel's float32 ``a * b + c``. The C library is prebuilt and does not follow."""
    libm: Libm
    casts: Casts
    masks_shifts: bool
    """Whether a shift by 32 bits or more takes its count modulo 32. Otherwise it shifts all bits out."""
    double_fpu: bool
    vector_extension: Literal["dsp", "helium"] | None
    """The widest one that a kernel library has code for."""
    pointer_bytes: int
    int32_is_long: bool
    """Whether ``int32_t`` is ``long``, as on bare metal, so that an ``int`` pointer may not alias it."""

    @property
    def arithmetic(self) -> Hashable:
        """The properties that a kernel computes with. The others only select kernels and libraries."""
        return self.contracts, self.libm, self.casts, self.masks_shifts

    def multiply_add(self, a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Floats:
        """``a * b + c`` in float32, broadcast: one rounding if the compiler contracts, else two."""
        return fused_multiply_add(a, b, c) if self.contracts else unfused_multiply_add(a, b, c)

    @np.errstate(all="ignore")
    def to_int(self, x: ArrayLike, dtype: DTypeLike) -> Array:
        """The C cast of floats or doubles to int64 or a narrower type: toward zero, then as `Casts` says.

        A type of 8 or 16 bits takes the low bits of the 32-bit result.
        """
        return np.asarray(self.casts.convert(np.asarray(x, np.float64), np.dtype(dtype))).astype(dtype)


def with_tizenrt_libm(cpu: Cpu) -> Cpu:
    """The same CPU linked to TizenRT's library. That is built with the firmware, so settle ``contracts`` first."""
    fused = TIZENRT_DOUBLE_FPU if cpu.double_fpu else TIZENRT
    return replace(cpu, libm=fused if cpu.contracts else TIZENRT_UNFUSED)


HOST = Cpu(
    "host", contracts=False, libm=GLIBC, casts=Casts.X86, masks_shifts=True,
    double_fpu=True, vector_extension=None, pointer_bytes=8, int32_is_long=False,
)  # fmt: skip
"""x86-64 with glibc, whatever machine this runs on."""

_M3 = Cpu(
    "cortex-m3", contracts=False, libm=NEWLIB_SOFT_FLOAT, casts=Casts.ARM, masks_shifts=False,
    double_fpu=False, vector_extension=None, pointer_bytes=4, int32_is_long=True,
)  # fmt: skip
_M4 = replace(_M3, name="cortex-m4", contracts=True, libm=NEWLIB_SINGLE_FPU, vector_extension="dsp")
_M7 = replace(_M4, name="cortex-m7", libm=NEWLIB_DOUBLE_FPU, double_fpu=True)
_M55 = replace(_M7, name="cortex-m55", vector_extension="helium")
_CPUS = {cpu.name: cpu for cpu in (HOST, _M3, _M4, _M55, _M7)}

CPUS: Mapping[str, Cpu] = MappingProxyType(_CPUS)
"""The modelled processors by name. A Cortex-M is built with GCC 12.2 at ``-O2`` and newlib 3.3, using all its FPU."""
