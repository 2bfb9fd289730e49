"""C maths libraries, reproduced bit for bit. None is correctly rounded, so each gives results of its own."""

from dataclasses import replace
from functools import partial
from typing import NoReturn

from micro_kernels.primitives.floats import (
    MultiplyAdd,
    fused_multiply_add,
    fused_multiply_add_double,
    unfused_multiply_add,
    unfused_multiply_add_double,
)
from micro_kernels.primitives.libm import fdlibm, fdlibm_angles, optimized_routines, tizenrt
from micro_kernels.primitives.libm.library import Libm as Libm
from micro_kernels.primitives.libm.library import Routines
from micro_kernels.status import OutsideModelError


def _fdlibm(multiply_add: MultiplyAdd, *, mended: bool = False, arm_software_add: bool = False) -> Routines:
    """``mended`` libraries, later than newlib 3.3, have a closer ``exp`` near 0 and right sines of large angles."""
    return Routines(
        exp=partial(fdlibm.exp, linear_below=2.0**-32 if mended else 2.0**-28, arm_software_add=arm_software_add),
        expf=partial(fdlibm.expf, multiply_add),
        expm1f=partial(fdlibm.expm1f, multiply_add),
        logf=partial(fdlibm.logf, multiply_add),
        tanhf=partial(fdlibm.tanhf, multiply_add),
        sinf=partial(fdlibm_angles.sinf, multiply_add, mended=mended),
        cosf=partial(fdlibm_angles.cosf, multiply_add, mended=mended),
    )


def _with_optimized_routines(base: Routines) -> Routines:
    arm = optimized_routines
    return replace(base, exp=arm.exp, expf=arm.expf, logf=arm.logf, sinf=arm.sinf, cosf=arm.cosf)


def _unmeasured(*arguments: object) -> NoReturn:
    raise OutsideModelError("it needs the C maths library, which is not measured for this CPU")


GLIBC = Libm("glibc", _with_optimized_routines(_fdlibm(unfused_multiply_add)))
"""glibc 2.36 on an x86-64 with FMA, for which it picks fused builds of Arm's routines at run time."""

NEWLIB_SOFT_FLOAT = Libm("newlib-soft-float", _fdlibm(unfused_multiply_add, arm_software_add=True))
"""newlib 3.3 without an FPU, over libgcc's Thumb-2 assembly."""

NEWLIB_THUMB_1 = Libm("newlib-thumb-1", _fdlibm(unfused_multiply_add))
"""newlib 3.3 on a Cortex-M0, for which libgcc has its portable C."""

NEWLIB_SINGLE_FPU = Libm("newlib-single-fpu", _fdlibm(fused_multiply_add, arm_software_add=True))
"""newlib 3.3 where the FPU has only floats."""

NEWLIB_DOUBLE_FPU = Libm("newlib-double-fpu", _with_optimized_routines(_fdlibm(fused_multiply_add)))
"""newlib 3.3 where the FPU has doubles too."""

NEWLIB_4_SOFT_FLOAT = Libm("newlib-4-soft-float", _fdlibm(unfused_multiply_add, mended=True))
"""Espressif's newlib 4.3 on a RISC-V without an FPU."""

NEWLIB_4_RISCV_FPU = Libm(
    "newlib-4-riscv-fpu",
    replace(
        _fdlibm(fused_multiply_add, mended=True), logf=partial(fdlibm.logf, fused_multiply_add, shares_product=True)
    ),
)
"""Espressif's newlib 4.3 on a RISC-V whose FPU has only floats."""

PICOLIBC = Libm("picolibc", NEWLIB_4_SOFT_FLOAT.routines)
"""Debian's picolibc 1.8, which never fuses."""

PICOLIBC_THUMB_2 = Libm("picolibc-thumb-2", _fdlibm(unfused_multiply_add, mended=True, arm_software_add=True))
"""The same with libgcc's Thumb-2 assembly for doubles. Only ``exp`` differs from `PICOLIBC`."""

TIZENRT = Libm("tizenrt", tizenrt.routines(fused_multiply_add, unfused_multiply_add_double))
"""TizenRT's library where the compiler fuses floats but not doubles, as for a Cortex-M4."""

TIZENRT_UNFUSED = Libm("tizenrt-unfused", tizenrt.routines(unfused_multiply_add, unfused_multiply_add_double))
"""TizenRT's library without an FPU, or built without contraction."""

TIZENRT_DOUBLE_FPU = Libm("tizenrt-double-fpu", tizenrt.routines(fused_multiply_add, fused_multiply_add_double))
"""TizenRT's library where the compiler fuses doubles too. Only ``exp`` differs from `TIZENRT`."""

UNMEASURED = Libm("not modelled", Routines(*[_unmeasured] * 7))
"""A library of which nothing is recorded."""
