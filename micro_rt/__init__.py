"""Predicts, bit for bit, what a model outputs on a micro-controller."""

from micro_kernels.status import Status
from micro_rt.errors import (
    HazardWarning,
    InputError,
    MicroRtError,
    ModelError,
    NotModelledError,
    StatusError,
    UndefinedResultError,
)
from micro_rt.model.reader import load
from micro_rt.runtime.api import run, trace
from micro_rt.runtime.interpreter import Interpreter

__all__ = [
    "HazardWarning",
    "InputError",
    "Interpreter",
    "MicroRtError",
    "ModelError",
    "NotModelledError",
    "Status",
    "StatusError",
    "UndefinedResultError",
    "load",
    "run",
    "trace",
]
