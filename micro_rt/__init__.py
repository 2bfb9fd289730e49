"""Predicts, bit for bit, what a model outputs on a micro-controller."""

from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from micro_rt.vectors.dumps import read_dump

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
    "read_dump",
    "run",
    "trace",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import the dump reader on first use: compiling its patterns would slow every start."""
        if name != "read_dump":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from micro_rt.vectors.dumps import read_dump

        return read_dump
