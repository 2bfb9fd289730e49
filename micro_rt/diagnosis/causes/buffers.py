"""Mistakes in filling an input buffer and in reading an output buffer."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.diagnosis.causes.case import Case, Guess
from micro_rt.model.graph import Tensor
from micro_rt.runtime.quantization import dequantize

_Changes: TypeAlias = Iterator[tuple[str, str, Array]]
"""A name, the end of a sentence about the tensor, and what its vectors turn into."""

_FILLS = (0x00, 0xFF, 0xA5, 0x5A, 0xAA, 0x55, 0xCC, 0xCD)
"""Bytes with which start-up code, RTOSes and debug allocators fill memory."""
_POINTER_BYTES = 4


def input_mistakes(case: Case) -> Iterator[Guess]:
    """Each mistake on each input alone, and on all inputs that it fits."""
    tensors, arrays = case.program.model.inputs, case.leading_to(case.vector)
    together: dict[tuple[str, str], dict[int, Array]] = {}
    for position, (tensor, array) in enumerate(zip(tensors, arrays, strict=True)):
        for name, sentence, changed in _changes(tensor, array, _signs, _orders, _zeros, _conversions, _short_copies):
            together.setdefault((name, sentence), {})[position] = changed
            inputs = [*arrays[:position], changed, *arrays[position + 1 :]]
            yield Guess(name, f"Input {position} {sentence}.", case.run(inputs))
    for (name, sentence), changes in together.items():
        if len(changes) > 1:
            inputs = [changes.get(position, array) for position, array in enumerate(arrays)]
            yield Guess(name, f"Each of the inputs {', '.join(map(str, changes))} {sentence}.", case.run(inputs))
    for first, second in combinations(range(len(tensors)), 2):
        if (tensors[first].type, tensors[first].size) == (tensors[second].type, tensors[second].size):
            inputs = list(arrays)
            inputs[first], inputs[second] = (
                arrays[a].reshape(arrays[b].shape) for a, b in ((second, first), (first, second))
            )
            yield Guess("inputs-swapped", f"Inputs {first} and {second} are swapped.", case.run(inputs))


def output_mistakes(case: Case) -> Iterator[Guess]:
    """The model ran as it should, but what was printed is not the tensor."""
    shown = [each.place.tensor for each in case.evidence if each.place.operator]
    outputs = [tensor for tensor in shown if tensor in case.program.model.outputs]
    groups = [[tensor] for tensor in shown if len(shown) == 1 or tensor in outputs]
    for group in groups + ([outputs] if len(outputs) > 1 else []):
        changed: dict[tuple[str, str], dict[int, Array]] = {}
        for tensor in group:
            for name, sentence, array in _changes(tensor, case.expected[tensor.index], _signs, _orders, _fills):
                changed.setdefault((name, sentence), {})[tensor.index] = array
        subject = "Each output" if len(group) > 1 else "The output"
        yield from (
            Guess(name, f"{subject} {sentence}.", case.expected | new) for (name, sentence), new in changed.items()
        )
    yield from _unsigned_throughout(case, outputs)
    yield from _other_tensors(case, shown)


def _unsigned_throughout(case: Case, outputs: list[Tensor]) -> Iterator[Guess]:
    """A firmware that was written for a uint8 model makes the mistake at both ends."""
    pairs = zip(case.program.model.inputs, case.leading_to(case.vector), strict=True)
    if values := case.run([_flipped(tensor, array) for tensor, array in pairs]):
        values = values | {tensor.index: _flipped(tensor, values[tensor.index]) for tensor in outputs}
        yield Guess("uint8-as-int8", "The codes of both input and output are off by 128.", values)


def _other_tensors(case: Case, shown: list[Tensor]) -> Iterator[Guess]:
    tensors = case.program.model.main.tensors
    for tensor in shown:
        for other in (tensors[index] for index in case.expected if index != tensor.index):
            if other.type == tensor.type and other.size >= tensor.size:
                pairs = [(tensor, other), (other, tensor)] if other in shown else [(tensor, other)]
                if len(shown) == len(pairs) and (len(pairs) == 1 or other.size == tensor.size):
                    read = {a.index: case.expected[b.index].ravel()[: a.size].reshape(1, *a.shape) for a, b in pairs}
                    sentence = f"Tensor {other.index} ({other.name!r}) was read in place of tensor {tensor.index}."
                    yield Guess("other-tensor", sentence, case.expected | read)


def _changes(tensor: Tensor, values: Array, *kinds: Callable[[Tensor, Array], _Changes]) -> _Changes:
    if tensor.size and tensor.dtype.kind in "iuf" and tensor.nbytes >= tensor.size:
        for name, sentence, changed in (each for kind in kinds for each in kind(tensor, values)):
            yield name, sentence, np.ascontiguousarray(changed, tensor.dtype).reshape(values.shape)


def _flipped(tensor: Tensor, values: Array) -> Array:
    return (values.view(np.uint8) ^ 0x80).view(values.dtype) if tensor.type in ("int8", "uint8") else values


def _signs(tensor: Tensor, values: Array) -> _Changes:
    if tensor.type in ("int8", "uint8"):
        sentence = "is off by 128: its bytes went between uint8 and int8 without the shift of the zero point"
        yield "uint8-as-int8", sentence, _flipped(tensor, values)


def _orders(tensor: Tensor, values: Array) -> _Changes:
    """A tensor of rank 3 is a batch of rows with channels, or one image."""
    shape, rank = tensor.shape, tensor.rank
    if values.itemsize > 1:
        yield "byte-order", "has the bytes of each number reversed", values.byteswap()
    if rank >= 3 and shape[-1] in (3, 4):
        yield "bgr-order", "has its red and blue channels exchanged", values[..., [2, 1, 0, 3][: shape[-1]]]
    for first in {rank - 3, 1} if rank >= 3 else ():
        planar = values.reshape(len(values), *shape[:first], shape[-1], *shape[first:-1])
        yield "nchw-layout", "holds planes (NCHW), but the model has NHWC", np.moveaxis(values, -1, 1 + first)
        yield "nchw-layout", "was converted from NCHW, though it was NHWC already", np.moveaxis(planar, 1 + first, -1)
    if len(long := [axis for axis, extent in enumerate(shape, 1) if extent > 1]) >= 2:
        rows, columns = long[:2]
        crossed = values.reshape(values.swapaxes(rows, columns).shape)
        yield "transposed", "was written column by column", values.swapaxes(rows, columns)
        yield "transposed", "was transposed with its height and width exchanged", crossed.swapaxes(rows, columns)


def _zeros(tensor: Tensor, values: Array) -> _Changes:
    yield "zero-input", "is all zero bytes, as when it is never written", np.zeros_like(values)
    if tensor.zero_point and tensor.dtype.kind != "f":
        sentence = "is all real zeros: every code is the zero point"
        yield "zero-input", sentence, np.full(values.shape, tensor.zero_point).astype(tensor.dtype)


def _conversions(tensor: Tensor, values: Array) -> _Changes:
    if (reals := dequantize(tensor, values)) is None or not np.isfinite(reals).all():
        return
    whole = np.clip(np.trunc(reals), -(2**31), 2**31 - 128).astype(np.int64)
    yield "input-not-quantized", "holds real values that were cast to integers, not quantized", whole
    if tensor.zero_point:
        steps, limits = values.astype(np.int64) - tensor.zero_point, np.iinfo(tensor.dtype)
        sentence = "was quantized without adding the zero point"
        yield "input-zero-point-ignored", sentence, steps
        yield "input-zero-point-ignored", f"{sentence}, then clamped", np.clip(steps, limits.min, limits.max)


def _short_copies(tensor: Tensor, values: Array) -> _Changes:
    for length, what in ((tensor.size, "its number of elements"), (_POINTER_BYTES, "the size of a pointer")):
        if length < tensor.nbytes:
            stored = values.reshape(len(values), -1).view(np.uint8).copy()
            stored[:, length:] = 0
            yield "short-copy", f"got only {length} bytes, which is {what}", stored.view(tensor.dtype)


def _fills(tensor: Tensor, values: Array) -> _Changes:
    for fill in _FILLS:
        stored = np.full(tensor.nbytes, fill, np.uint8)
        yield "output-not-written", f"was never written: all its bytes are 0x{fill:02X}", stored.view(tensor.dtype)
    inverted = (~values.reshape(-1).view(np.uint8)).view(tensor.dtype)
    yield "output-not-written", "was never written: it still holds what the self-test filled it with", inverted
