"""TFLM with CMSIS-NN kernels, as its differences from `micro_rt.targets.tflm`.

A family's module has up to three tables. ``LIBRARY`` holds the operators that CMSIS-NN replaces, and ``HELIUM`` those
among them that differ again with the M-profile vector extension. ``REFERENCE`` holds reference kernels that differ
because this TFLM is two months older, or because its assertions are on. All scale arithmetic starts in float32.
"""

from dataclasses import replace  # noqa: I001
from functools import partial

import numpy as np

from micro_rt.targets.cmsis_nn import (
    arithmetic, batch_matmul, conversions, movement, recurrent, scratch, softmax, svdf, transpose_conv, weighted,
)  # fmt: skip
from micro_rt.targets.cpus import cpus_of
from micro_rt.targets.declaration import Option
from micro_rt.targets.options import NO_FMA, PICOLIBC, single_rounding, with_scales_in
from micro_rt.targets.tflm import TFLM

_REFERENCE = {**arithmetic.REFERENCE, **conversions.REFERENCE, **movement.REFERENCE}
_LIBRARY = {
    **arithmetic.LIBRARY, **batch_matmul.LIBRARY, **movement.LIBRARY, **recurrent.LIBRARY, **softmax.LIBRARY,
    **svdf.LIBRARY, **transpose_conv.LIBRARY, **weighted.LIBRARY,
}  # fmt: skip
_HELIUM = {**movement.HELIUM, **recurrent.HELIUM, **svdf.HELIUM, **weighted.HELIUM}
_FLOAT64_SCALES = Option(
    "float64-scales",
    "TFLM from 2026-10-13 on: those multipliers are computed in float64",
    partial(with_scales_in, np.float64),
)

CMSIS_NN = replace(
    with_scales_in(np.float32, replace(TFLM, operators={**TFLM.operators, **_REFERENCE, **_LIBRARY})),
    name="cmsis-nn",
    upstream="TFLM 90b983c with CMSIS-NN 99f736a, assertions on",
    cpus=cpus_of("arm"),
    options=(single_rounding(lambda operator: operator in _LIBRARY), _FLOAT64_SCALES, NO_FMA, PICOLIBC),
    verified=("cmsis-nn", "cmsis-nn@cortex-m4", "cmsis-nn@cortex-m55", "cmsis-nn@cortex-m4+single-rounding"),
    vector_operators={"helium": _HELIUM},
    skipped_assert=None,
    scratch=scratch.REQUESTS,
    uses_cmsis_nn=True,
)
RUNTIMES = (CMSIS_NN,)
