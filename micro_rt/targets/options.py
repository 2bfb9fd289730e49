"""Build switches. Each is a change to a runtime's table or to its CPU."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives.cpu import HOST, Cpu, with_tizenrt_libm
from micro_kernels.primitives.requantize import SINGLE_ROUNDING
from micro_rt.targets.families import adjusted, gather, overlay
from micro_rt.targets.table import Support, Table

Change: TypeAlias = Callable[[Table, Cpu], tuple[Table, Cpu]]


@dataclass(frozen=True)
class Option:
    """``changes`` has the runtimes that offer the option, and ``fits`` selects the CPUs."""

    meaning: str
    changes: Mapping[str, Change]
    fits: Callable[[Cpu], bool] = lambda cpu: True


def _round_once(operators: Table, cpu: Cpu) -> tuple[Table, Cpu]:
    return adjusted(operators, lambda name, entry: replace(entry, rounding=SINGLE_ROUNDING)), cpu


def _round_once_in_library(operators: Table, cpu: Cpu) -> tuple[Table, Cpu]:
    library = adjusted(gather("micro_rt.targets.cmsis_nn", "LIBRARY"), lambda name, entry: operators[name])
    return overlay(operators, _round_once(library, cpu)[0]), cpu


_PRECISION_SETTINGS = {
    **dict.fromkeys(("FULLY_CONNECTED", "BATCH_MATMUL", "UNIDIRECTIONAL_SEQUENCE_LSTM"), "per_tensor_product"),
    **dict.fromkeys(("SUB", "DIV", "ABS", "RSQRT", "RELU", "LEAKY_RELU", "HARD_SWISH"), "precision"),
}
"""The operators whose scale arithmetic TFLM moved from float32 to float64, and the setting that selects it."""


def _scales_in(precision: type[np.floating]) -> Change:
    def change(name: str, entry: Support) -> Support:
        return entry.tuned(**{_PRECISION_SETTINGS[name]: precision}) if name in _PRECISION_SETTINGS else entry

    return lambda operators, cpu: (adjusted(operators, change), cpu)


def _without_contraction(operators: Table, cpu: Cpu) -> tuple[Table, Cpu]:
    return operators, replace(cpu, contracts=False)


def _with_tizenrt_libm(operators: Table, cpu: Cpu) -> tuple[Table, Cpu]:
    return operators, with_tizenrt_libm(cpu)


OPTIONS: Mapping[str, Option] = {
    "single-rounding": Option(
        "TFLITE_SINGLE_ROUNDING on tflm, CMSIS_NN_USE_SINGLE_ROUNDING on cmsis-nn",
        {"tflm": _round_once, "cmsis-nn": _round_once_in_library},
    ),
    "float32-scales": Option(
        "TFLM from before 2026-10-13: multipliers such as a per-tensor FULLY_CONNECTED's start in float32",
        {"tflm": _scales_in(np.float32)},
    ),
    "float64-scales": Option(
        "TFLM from 2026-10-13 on: those multipliers are computed in float64",
        {"cmsis-nn": _scales_in(np.float64)},
    ),
    "no-fma": Option(
        "kernels compiled without fused multiply-add (-O0, -Og, -O1, -ffp-contract=off)",
        dict.fromkeys(("onert-micro", "tflm", "cmsis-nn"), _without_contraction),
        fits=lambda cpu: cpu.contracts,
    ),
    "tizenrt-libm": Option(
        "TizenRT's own libm (CONFIG_LIBM=y) in place of newlib's",
        {"onert-micro": _with_tizenrt_libm},
        fits=lambda cpu: cpu is not HOST and cpu.contracts,
    ),
}
