"""Follows the elements that a kernel leaves unwritten, and which so hold whatever the arena held, through a run.

A tensor or a state with such elements is a NumPy masked array, with zeros under its mask. An element of a later tensor
is masked unless it is the same for all that they could hold. An operator without a rule here masks a whole vector.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import differing, is_masked, masked
from micro_rt.errors import StatusError, UndefinedResultError
from micro_rt.operators.call import Call, Role
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import undefined_unless

Execute: TypeAlias = Callable[[Sequence[Array | None], Sequence[Array]], None]
"""Runs a kernel on inputs and outputs with the axis of vectors, or raises."""

_FIRST, _ALL = slice(1), slice(None)
_MONOTONE: Mapping[str, slice] = {
    **dict.fromkeys((
        "BATCH_TO_SPACE_ND", "BROADCAST_TO", "DEPTH_TO_SPACE", "EXPAND_DIMS", "GATHER", "GATHER_ND", "MIRROR_PAD",
        "PAD", "RESHAPE", "RESIZE_NEAREST_NEIGHBOR", "REVERSE_V2", "SHAPE", "SLICE", "SPACE_TO_BATCH_ND",
        "SPACE_TO_DEPTH", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TRANSPOSE", "UNPACK", "ZEROS_LIKE",
        "CIRCULAR_BUFFER", "SignalDelay", "SignalFramer", "SignalOverlapAdd", "SignalStacker",
    ), _FIRST),
    **dict.fromkeys(("CONCATENATION", "LOGICAL_AND", "LOGICAL_OR", "PACK"), _ALL),
    **dict.fromkeys(("EMBEDDING_LOOKUP", "FILL", "SPLIT"), slice(1, 2)),
    "DYNAMIC_UPDATE_SLICE": slice(2),
    "PADV2": slice(0, 3, 2),
}  # fmt: skip
"""Operators that move values, or whose results never fall as those rise, with the inputs that hold the values.

What is the same for the lowest and for the highest values is the same for all. The other inputs are indexes or sizes.
"""
_PASSING_ON: Mapping[str, slice] = {
    "IF": slice(1, None), "WHILE": _ALL, "ASSIGN_VARIABLE": slice(1, 2), "READ_VARIABLE": slice(0),
}  # fmt: skip
"""Operators whose kernels only assign whole arrays, which carries their masks along."""


@dataclass(frozen=True)
class _Reading:
    """A layer with its inputs, of which some may be masked."""

    node: Node
    call: Call
    inputs: Sequence[Array | None]
    execute: Execute
    count: int

    @property
    def masks(self) -> list[Array]:
        return [np.ma.getmaskarray(each) for each in self.inputs if is_masked(each)]

    def run(self, fill: Callable[[Array], Array] = np.asarray) -> list[Array]:
        """The outputs and then the new states, if the masked inputs are filled in this way."""
        inputs = [fill(each) if each is not None and is_masked(each) else each for each in self.inputs]
        states = []
        for position, (operand, array) in enumerate(zip(self.call.operands, inputs, strict=True)):
            if array is not None and operand.role is Role.STATE:
                states.append(array.copy())
                inputs[position] = states[-1]
        outputs = self.blank_outputs(mask=True if self.call.leaves_unwritten else None)
        self.execute(inputs, outputs)
        return outputs + states

    def blank_outputs(self, mask: bool | None) -> list[Array]:
        outputs = [np.zeros((self.count, *tensor.shape), tensor.dtype) for tensor in self.call.outputs]
        return outputs if mask is None else [np.ma.MaskedArray(each, np.full(each.shape, mask)) for each in outputs]

    def is_masked_beyond(self, positions: slice) -> bool:
        """Whether an input of the operator is masked that is not at these positions, or is there and elsewhere too."""
        others = list(self.node.inputs)
        del others[positions]
        pairs = zip(self.call.operands, self.inputs, strict=True)
        return any(is_masked(array) and operand.tensor in others for operand, array in pairs)


def concerns(node: Node, call: Call, inputs: Sequence[Array | None]) -> bool:
    """Whether a layer's results can have unwritten elements."""
    return call.leaves_unwritten or node.name in _PASSING_ON or any(map(is_masked, inputs))


def follow(node: Node, call: Call, inputs: Sequence[Array | None], execute: Execute, count: int) -> list[Array]:
    """Run a kernel that may read or leave unwritten elements. Returns its outputs, and then its new states."""
    reading = _Reading(node, call, inputs, execute, count)
    if values := _MONOTONE.get(node.name) or _PASSING_ON.get(node.name):
        undefined_unless(not reading.is_masked_beyond(values), "an index, a size or a condition is unwritten memory")
    if node.name in _PASSING_ON:
        execute(inputs, outputs := reading.blank_outputs(mask=False))
        return [masked(each) for each in outputs]
    if not reading.masks:
        return [masked(each) for each in reading.run()]
    if node.name in _MONOTONE:
        lowest, highest = reading.run(lambda x: _filled(x, 0)), reading.run(lambda x: _filled(x, 1))
        return [masked(low, differing(low, high)) for low, high in zip(lowest, highest, strict=True)]
    try:
        results = reading.run()
    except StatusError as error:
        raise UndefinedResultError(f"it reads unwritten memory, and can fail on it: {error}") from None
    rule = _RULES.get(node.name, _whole_vectors)
    return [masked(each, rule(reading, each.shape)) for each in results]


def _filled(x: Array, end: int) -> Array:
    """With the lowest value of its type (``end`` 0), or the highest (1)."""
    if x.dtype.kind in "iu":
        return np.asarray(np.ma.filled(x, (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)[end]))
    return np.asarray(np.ma.filled(x, bool(end) if x.dtype.kind == "b" else (-np.inf, np.inf)[end]))


def _whole_vectors(reading: _Reading, shape: tuple[int, ...]) -> Array:
    touched = np.any([mask.reshape(reading.count, -1).any(axis=1) for mask in reading.masks], axis=0)
    return _spread(touched, shape)


def _spread(x: Array, shape: tuple[int, ...]) -> Array:
    """An operand of an elementwise operator, in the shape of its result."""
    if x.size == np.prod(shape):
        return x.reshape(shape)
    return np.broadcast_to(x.reshape(len(x), *(1,) * (len(shape) - x.ndim), *x.shape[1:]), shape)


def _elementwise(reading: _Reading, shape: tuple[int, ...]) -> Array:
    return reduce(np.logical_or, (_spread(mask, shape) for mask in reading.masks))


def _per_channel(reading: _Reading, shape: tuple[int, ...]) -> Array:
    """Elementwise, but without broadcasting, and with tables that serve every element."""
    pairs = zip(reading.call.operands, reading.inputs, strict=True)
    has_masked_table = any(is_masked(x) and each.role is Role.SHARED for each, x in pairs)
    fits = not has_masked_table and all(mask.size == np.prod(shape) for mask in reading.masks)
    return (_elementwise if fits else _whole_vectors)(reading, shape)


def _product(reading: _Reading, shape: tuple[int, ...]) -> Array:
    """An integer times zero is zero. A float may have been NaN."""
    mask = _elementwise(reading, shape)
    for operand, x in zip(reading.call.operands, reading.inputs, strict=True):
        if operand.tensor and x is not None and x.dtype.kind == "i":
            zero = operand.tensor.zero_point if x.itemsize < 4 else 0
            mask &= ~_spread(np.ma.filled(x == zero, False), shape)
    return mask


def _selected(reading: _Reading, shape: tuple[int, ...]) -> Array:
    operands = [each for each in reading.inputs if each is not None]
    undecided, first, second = (_spread(np.ma.getmaskarray(each), shape) for each in operands)
    return np.asarray(undecided | np.where(_spread(np.asarray(operands[0]), shape), first, second))


def _rows(reading: _Reading, shape: tuple[int, ...]) -> Array:
    """Each row of the result comes from one row of the first input."""
    if reading.is_masked_beyond(_FIRST):
        return _whole_vectors(reading, shape)
    touched = reading.masks[0].reshape(*shape[:-1], -1).any(axis=-1, keepdims=True)
    return np.broadcast_to(touched, shape)


def _sums(reading: _Reading, shape: tuple[int, ...], weights: int = 0) -> Array:
    """The kernel counts the masked elements of its first input, if that many inputs after it are weights of 0 or 1."""
    if reading.is_masked_beyond(_FIRST):
        return _whole_vectors(reading, shape)
    x, *others = (each for each in reading.inputs if each is not None)
    ones = [(each != 0).astype(each.dtype) for each in others[:weights]]
    (counts,) = outputs = reading.blank_outputs(mask=None)
    reading.execute([reading.masks[0].astype(x.dtype), *ones, *others[weights:]], outputs)
    return np.asarray(counts != 0)


_RULES: Mapping[str, Callable[[_Reading, tuple[int, ...]], Array]] = {
    **dict.fromkeys((
        "ABS", "ADD", "ADD_N", "CAST", "CEIL", "COS", "DEQUANTIZE", "DIV", "ELU", "EQUAL", "EXP", "FLOOR", "FLOOR_DIV",
        "FLOOR_MOD", "GREATER", "GREATER_EQUAL", "HARD_SWISH", "LEAKY_RELU", "LESS", "LESS_EQUAL", "LOG", "LOGICAL_NOT",
        "LOGISTIC", "MAXIMUM", "MINIMUM", "NEG", "NOT_EQUAL", "PRELU", "QUANTIZE", "RELU", "RELU6", "ROUND", "RSQRT",
        "SIN", "SQRT", "SQUARE", "SQUARED_DIFFERENCE", "SUB", "TANH",
    ), _elementwise),
    **dict.fromkeys((
        "SignalFilterBankLog", "SignalFilterBankSpectralSubtraction", "SignalFilterBankSquareRoot", "SignalPCAN",
        "SignalWindow",
    ), _per_channel),
    **dict.fromkeys(
        ("FULLY_CONNECTED", "L2_NORMALIZATION", "LOG_SOFTMAX", "SOFTMAX", "SignalIrfft", "SignalRfft"), _rows
    ),
    "MUL": _product,
    "SELECT_V2": _selected,
    "SignalEnergy": _sums,
    "SignalFilterBank": lambda reading, shape: _sums(reading, shape, weights=2),
}  # fmt: skip
