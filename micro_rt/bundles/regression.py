"""Exact assertions for a user's regression tests."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing, number_text, steps_between
from micro_rt.bundles.bundle import read_bundle
from micro_rt.bundles.layers import stored_layers
from micro_rt.errors import InputError
from micro_rt.model.graph import Model
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute

Tensors: TypeAlias = Array | Sequence[Array] | Mapping[Any, Array]

_MOST_TENSORS = 4
_MOST_ELEMENTS = 5


def assert_same_bits(actual: Tensors, expected: Tensors, model: Model | None = None) -> None:
    """Raise `AssertionError` unless types, shapes and bits are equal. Any NaN equals any NaN, and -0 is not 0.

    Both sides are an array, a list as from `run`, or a mapping as from `trace` or `numpy.load`. They must hold at least
    one value. With the ``model``, the message has the tensors' names.
    """
    __tracebackhide__ = True
    ours, theirs = _labelled(actual, model, "actual"), _labelled(expected, model, "expected")
    if ours.keys() != theirs.keys():
        sides = (("expected", theirs, ours), ("actual", ours, theirs))
        extras = {side: [label for label in own if label not in other] for side, own, other in sides}
        raise AssertionError("; ".join(f"only {side}: {', '.join(each)}" for side, each in extras.items() if each))
    messages = ["\n".join(_differences(label, ours[label], theirs[label])) for label in theirs]
    if messages := [message for message in messages if message]:
        more = [f"... and {len(messages) - _MOST_TENSORS} more that differ"] * (len(messages) > _MOST_TENSORS)
        raise AssertionError("\n".join(messages[:_MOST_TENSORS] + more))
    if not any(values.size for values in theirs.values()):
        raise AssertionError("nothing was compared: both sides are empty")


def assert_bundle_holds(folder: Path) -> None:
    """Its checksums hold, and its target still gives its outputs and, if it has them, its layers."""
    bundle = read_bundle(folder)
    layers = stored_layers(bundle)
    result = execute(program_for(bundle.model, bundle.target), bundle.vectors.inputs, keep=layers)
    try:
        if layers:
            assert_same_bits({index: result.tensors[index] for index in layers}, layers, bundle.model)
        assert_same_bits(result.outputs, bundle.vectors.outputs, bundle.model)
    except AssertionError as error:
        raise AssertionError(f"{bundle.target} no longer gives what {folder} expects.\n{error}") from None


def _labelled(tensors: Tensors, model: Model | None, side: str) -> dict[str, Array]:
    if not (model is None or isinstance(model, Model)):
        raise InputError(f"the model must be what micro_rt.load returns, not {type(model).__name__}")
    labelled: dict[str, Any]
    if isinstance(tensors, Mapping):
        names = {tensor.index: f" ({tensor.name!r})" for tensor in (model.main.tensors if model else ())}
        labelled = {f"tensor {key!r}{names.get(key, '')}": values for key, values in tensors.items()}
    elif isinstance(tensors, list | tuple):
        names = {at: f" ({tensor.name!r})" for at, tensor in enumerate(model.outputs if model else ())}
        labelled = {f"output {at}{names.get(at, '')}": values for at, values in enumerate(tensors)}
    else:
        labelled = {"the array": tensors}
    for label, values in labelled.items():
        if not (isinstance(values, np.ndarray | np.generic) and np.can_cast(values.dtype, np.complex128)):
            found = values.dtype if isinstance(values, np.ndarray) else type(values).__name__
            raise InputError(f"{label} of the {side} values must be a NumPy array of numbers, not {found}")
    return {label: np.asarray(values) for label, values in labelled.items()}


def _differences(label: str, actual: Array, expected: Array) -> Iterator[str]:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        yield f"{label} is {actual.dtype}{list(actual.shape)}, but {expected.dtype}{list(expected.shape)} is expected"
    elif (differs := differing(actual, expected)).any():
        step = int(steps_between(actual[differs], expected[differs]).max())
        yield f"{label} differs in {differs.sum():,} of {differs.size:,} values; the largest step is {step:,}"
        for offset in np.flatnonzero(differs)[:_MOST_ELEMENTS]:
            index = tuple(map(int, np.unravel_index(offset, differs.shape)))
            yield f"  at {list(index)}: expected {number_text(expected[index])}, actual {number_text(actual[index])}"
