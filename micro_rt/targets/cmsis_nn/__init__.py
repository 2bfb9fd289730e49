"""TFLM with CMSIS-NN kernels, as its differences from `micro_rt.targets.tflm`.

A family's module has up to three tables. ``LIBRARY`` holds the operators that CMSIS-NN replaces, and ``HELIUM`` those
among them that differ again with the M-profile vector extension. ``REFERENCE`` holds reference kernels that differ
because this TFLM is two months older, or because its assertions are on.
"""

from dataclasses import replace

from micro_rt.targets import tflm
from micro_rt.targets.cmsis_nn import scratch
from micro_rt.targets.families import gather, overlay

RUNTIME = replace(
    tflm.RUNTIME,
    operators=overlay(tflm.RUNTIME.operators, gather(__name__, "REFERENCE"), gather(__name__, "LIBRARY")),
    on_cpu={"cortex-m55": gather(__name__, "HELIUM")},
    skipped_assert=None,
    scratch=scratch.REQUESTS,
)
