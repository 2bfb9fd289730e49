"""Checks of the arguments that the workbench's functions share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.runtime.program import Program
from micro_rt.runtime.validation import checked_inputs
from micro_rt.stimuli.aiming import aimed_vectors

DEFAULT_COUNT = 64


def require_whole(name: str, value: object, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"the {name} must be a whole number of {least} or more, not {value!r}")
    return int(value)


def checked_count(count: int | None, inputs: Sequence[Array] | None) -> int:
    if count is not None and inputs is not None:
        raise InputError("give inputs or a count of seeded vectors, not both")
    return require_whole("count", DEFAULT_COUNT if count is None else count, 1)


def type_name_of(dtype: DTypeLike) -> str:
    try:
        return np.dtype(dtype).name
    except TypeError:
        return str(dtype)


def checked_vectors(
    program: Program, inputs: Sequence[Array] | None, count: int, seed: int, effort: float
) -> list[Array]:
    """The user's inputs, or else seeded ones, which are aimed with this share of the work that `golden` spends."""
    program.require_runnable()
    if inputs is None:
        return aimed_vectors(program, count if program.model.inputs else 1, seed, effort=effort)[0].inputs
    arrays, given = checked_inputs(program.model, inputs)
    if not given:
        raise InputError("the inputs hold no vector")
    return arrays
