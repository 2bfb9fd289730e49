"""C maths libraries, reproduced bit for bit. None is correctly rounded, so each gives results of its own."""

from dataclasses import replace
from functools import partial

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


def _fdlibm(multiply_add: MultiplyAdd) -> Routines:
    return Routines(
        exp=fdlibm.exp,
        expf=partial(fdlibm.expf, multiply_add),
        expm1f=partial(fdlibm.expm1f, multiply_add),
        logf=partial(fdlibm.logf, multiply_add),
        tanhf=partial(fdlibm.tanhf, multiply_add),
        sinf=partial(fdlibm_angles.sinf, multiply_add),
        cosf=partial(fdlibm_angles.cosf, multiply_add),
    )


def _with_optimized_routines(base: Routines) -> Routines:
    arm = optimized_routines
    return replace(base, exp=arm.exp, expf=arm.expf, logf=arm.logf, sinf=arm.sinf, cosf=arm.cosf)


GLIBC = Libm("glibc", _with_optimized_routines(_fdlibm(unfused_multiply_add)))
"""glibc 2.36 on an x86-64 with FMA, for which it picks fused builds of Arm's routines at run time."""

NEWLIB_SOFT_FLOAT = Libm("newlib-soft-float", _fdlibm(unfused_multiply_add))
"""newlib 3.3 without an FPU."""

NEWLIB_SINGLE_FPU = Libm("newlib-single-fpu", _fdlibm(fused_multiply_add))
"""newlib 3.3 where the FPU has only floats."""

NEWLIB_DOUBLE_FPU = Libm("newlib-double-fpu", _with_optimized_routines(_fdlibm(fused_multiply_add)))
"""newlib 3.3 where the FPU has doubles too."""

TIZENRT = Libm("tizenrt", tizenrt.routines(fused_multiply_add, unfused_multiply_add_double))
"""TizenRT's library where the compiler fuses floats but not doubles, as for a Cortex-M4."""

TIZENRT_UNFUSED = Libm("tizenrt-unfused", tizenrt.routines(unfused_multiply_add, unfused_multiply_add_double))
"""TizenRT's library without an FPU, or built without contraction."""

TIZENRT_DOUBLE_FPU = Libm("tizenrt-double-fpu", tizenrt.routines(fused_multiply_add, fused_multiply_add_double))
"""TizenRT's library where the compiler fuses doubles too. Only ``exp`` differs from `TIZENRT`."""
