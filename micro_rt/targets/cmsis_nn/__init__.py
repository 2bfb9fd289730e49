"""TFLM with CMSIS-NN kernels, as its differences from the TFLM of its day.

A family's module has up to two tables. ``LIBRARY`` holds the operators that CMSIS-NN replaces, and ``HELIUM`` those
among them that differ again with the M-profile vector extension. All scale arithmetic starts in float32.
"""

from dataclasses import replace  # noqa: I001
from functools import partial

import numpy as np

from micro_rt.targets.cmsis_nn import (
    allocations, arithmetic, batch_matmul, movement, recurrent, scratch, softmax, svdf, transpose_conv, weighted,
)  # fmt: skip
from micro_rt.targets.compression import without_compression
from micro_rt.targets.cpus import cpus_of
from micro_rt.targets.declaration import Option
from micro_rt.targets.history.assertions import with_assertions
from micro_rt.targets.history.changes import tflm_as_of
from micro_rt.targets.options import CMSIS_NN_SYMBOL, NO_FMA, PICOLIBC, single_rounding, with_scales_in
from micro_rt.targets.tflm import SYMBOLS

_TFLM = without_compression(with_assertions(tflm_as_of("2026-08-20")))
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
    with_scales_in(np.float32, replace(_TFLM, operators={**_TFLM.operators, **_LIBRARY})),
    name="cmsis-nn",
    upstream="TFLM 90b983c with CMSIS-NN 99f736a, assertions on",
    cpus=cpus_of("arm"),
    options=(single_rounding(lambda operator: operator in _LIBRARY), _FLOAT64_SCALES, NO_FMA, PICOLIBC),
    verified=("cmsis-nn", "cmsis-nn@cortex-m4", "cmsis-nn@cortex-m55", "cmsis-nn@cortex-m4+single-rounding"),
    vector_operators={"helium": _HELIUM},
    scratch=scratch.REQUESTS,
    allocations=allocations.ALLOCATIONS,
    arena_doubts=(),
    symbols=replace(SYMBOLS, library=CMSIS_NN_SYMBOL),
    uses_cmsis_nn=True,
)
RUNTIMES = (CMSIS_NN,)
