"""The build switches that several runtimes offer, and what such switches are made of."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from micro_kernels.primitives.cpu import with_picolibc
from micro_kernels.primitives.requantize import SINGLE_ROUNDING
from micro_rt.targets.declaration import Option, Runtime, Symbols

NO_FMA = Option(
    "no-fma",
    "kernels compiled without fused multiply-add (-O0, -Og, -O1, -ffp-contract=off, Clang on an M4 or M33)",
    change_cpu=lambda cpu: replace(cpu, contracts=False),
    fits=lambda cpu: cpu.contracts,
)
PICOLIBC = Option(
    "picolibc",
    "picolibc's maths functions in place of newlib's, as in ESP-IDF 6",
    change_cpu=with_picolibc,
    fits=lambda cpu: cpu.architecture in ("arm", "riscv"),
    symbols=Symbols(r"__picolibc|_(set|init)_tls$|__arm32_tls_tcb_offset$|__[dfilm]_vfprintf$"),
)
CMSIS_NN_SYMBOL = (
    r"arm_(nn_|convolve|depthwise_conv|transpose_conv|fully_connected|batch_matmul|svdf|lstm|softmax|avgpool|max_pool"
    r"|elementwise)\w*_s(4|8|16)(\b|_)"
)
"""A kernel of CMSIS-NN. CMSIS-DSP's names also begin with ``arm_``."""

_SCALE_KEYS = {
    **dict.fromkeys(("FULLY_CONNECTED", "BATCH_MATMUL", "UNIDIRECTIONAL_SEQUENCE_LSTM"), "per_tensor_product"),
    **dict.fromkeys(("SUB", "DIV", "ABS", "RSQRT", "RELU", "LEAKY_RELU", "HARD_SWISH"), "precision"),
}
"""The operators whose scale arithmetic TFLM moved from float32 to float64, and the setting that selects it."""


def single_rounding(reaches: Callable[[str], bool] = lambda operator: True) -> Option:
    """The option under which the operators that it reaches round once."""

    def change(runtime: Runtime) -> Runtime:
        entries = runtime.operators
        changed = {name: replace(entries[name], rounding=SINGLE_ROUNDING) for name in entries if reaches(name)}
        return replace(runtime, operators={**entries, **changed})

    return Option("single-rounding", "TFLITE_SINGLE_ROUNDING on tflm, CMSIS_NN_USE_SINGLE_ROUNDING on cmsis-nn", change)


def with_scales_in(precision: type[np.floating], runtime: Runtime) -> Runtime:
    entries = runtime.operators
    changed = {name: entries[name].tuned(**{key: precision}) for name, key in _SCALE_KEYS.items() if name in entries}
    return replace(runtime, operators={**entries, **changed})
