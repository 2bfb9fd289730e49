"""Predicts, bit for bit, what a model outputs on a micro-controller."""

import importlib
from typing import TYPE_CHECKING

from micro_kernels.status import Status
from micro_rt.errors import (
    HazardWarning,
    InputError,
    KernelError,
    MicroRtError,
    ModelError,
    NotModelledError,
    StatusError,
    UndefinedResultError,
)
from micro_rt.model.reader import load
from micro_rt.runtime.api import run, trace
from micro_rt.runtime.interpreter import Interpreter

if TYPE_CHECKING:
    from micro_rt.parity.regression import assert_same_bits
    from micro_rt.parity.workbench.format_comparison import compare_format
    from micro_rt.parity.workbench.formats import stored_as
    from micro_rt.parity.workbench.kernel_comparison import compare_kernel
    from micro_rt.runtime.user_kernels.c_kernel import CKernel
    from micro_rt.runtime.user_kernels.layer import Layer
    from micro_rt.vectors.dumps import read_dump

__all__ = [
    "CKernel",
    "HazardWarning",
    "InputError",
    "Interpreter",
    "KernelError",
    "Layer",
    "MicroRtError",
    "ModelError",
    "NotModelledError",
    "Status",
    "StatusError",
    "UndefinedResultError",
    "assert_same_bits",
    "compare_format",
    "compare_kernel",
    "load",
    "read_dump",
    "run",
    "stored_as",
    "trace",
]

_ON_FIRST_USE = {
    "CKernel": "runtime.user_kernels.c_kernel",
    "Layer": "runtime.user_kernels.layer",
    "assert_same_bits": "parity.regression",
    "compare_format": "parity.workbench.format_comparison",
    "compare_kernel": "parity.workbench.kernel_comparison",
    "read_dump": "vectors.dumps",
    "stored_as": "parity.workbench.formats",
}
"""Names and their modules, which would slow every start."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
