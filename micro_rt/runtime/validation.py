"""Whether arrays fit a model's inputs. Nothing is converted: a silent cast would be a plausible wrong number."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.errors import InputError
from micro_rt.model.graph import Model


def checked_inputs(model: Model, inputs: Sequence[Array]) -> tuple[list[Array], int]:
    """The arrays, and their `vector_count`."""
    tensors = model.inputs
    if not isinstance(inputs, Sequence):
        raise InputError(f"the inputs must be a list with one array per model input, not {type(inputs).__name__}")
    if len(inputs) != len(tensors):
        raise InputError(f"the model has {len(tensors)} inputs, but {len(inputs)} arrays were given")
    for position, (tensor, array) in enumerate(zip(tensors, inputs, strict=True)):
        label = f"input {position} ({tensor.name!r}, {tensor})"
        if not isinstance(array, np.ndarray):
            raise InputError(f"{label} must be a NumPy array, not {type(array).__name__}")
        if array.dtype != tensor.dtype:
            raise InputError(f"{label} needs the dtype {tensor.dtype}, not {array.dtype}")
        if array.ndim == 0 or array.shape[1:] != tensor.shape:
            wanted = ", ".join(["N", *map(str, tensor.shape)])
            hint = " For one vector, pass array[None]." if array.shape == tensor.shape else ""
            raise InputError(f"{label} needs the shape ({wanted}) for N vectors, not {array.shape}.{hint}")
    counts = [len(array) for array in inputs]
    if len(set(counts)) > 1:
        raise InputError(f"all inputs must hold equally many vectors, not {', '.join(map(str, counts))}")
    return [np.asarray(array) for array in inputs], vector_count(inputs)


def vector_count(inputs: Sequence[Array]) -> int:
    """How many vectors a model's inputs hold. A model without inputs runs once."""
    return len(inputs[0]) if inputs else 1
