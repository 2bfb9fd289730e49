"""Mistakes in reading a tensor: the model ran as it should, but what was printed is not its result."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import permutations

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.bits import masked
from micro_rt.diagnosis.causes.buffers import Change, flipped, holds_numbers, orders, reinterpreted, signs
from micro_rt.diagnosis.causes.case import Case, Feed, Guess, Prediction
from micro_rt.diagnosis.causes.conversions import is_quantized
from micro_rt.diagnosis.evidence import Numbers, ShownValues
from micro_rt.files.text import listed
from micro_rt.model.graph import Tensor
from micro_rt.runtime.machine import Values

_FILLS = (0x00, 0xFF, 0xA5, 0x5A, 0xAA, 0x55, 0xCC, 0xCD)
"""Bytes with which start-up code, RTOSes and debug allocators fill memory."""
_MOST_CLASSES = 256
_MOST_VECTORS = 256
"""To which an order of the classes is fitted."""
_MOST_OUTPUTS = 5
"""Whose every order is tried."""
_NAMED_CLASSES = 12


def output_mistakes(case: Case) -> Iterator[Guess]:
    shown = [place.tensor for place in case.evidence.places if place.operator and holds_numbers(place.tensor)]
    outputs = [tensor for tensor in shown if tensor in case.program.model.outputs]
    groups = [[tensor] for tensor in shown if len(shown) == 1 or tensor in outputs]
    for group in groups + ([outputs] if len(outputs) > 1 else []):
        changed: dict[tuple[str, str], dict[Tensor, Callable[[Array], Array]]] = {}
        for tensor in group:
            types = _element_types(tensor, case.values_of(tensor))
            for name, sentence, apply in (*signs(tensor), *types, *_rankings(tensor), *orders(tensor), *_fills(tensor)):
                changed.setdefault((name, sentence), {})[tensor] = apply
        subject = "Each output" if len(group) > 1 else "The output"
        for (name, sentence), changes in changed.items():
            yield Guess(name, f"{subject} {sentence}.", _read_with(case, changes))
        if len(group) == 1:
            yield from _fitted_order(case, group[0])
    both = _read_with(case, dict.fromkeys(outputs, flipped), lambda vectors: list(map(flipped, case.rows(vectors))))
    yield Guess("uint8-as-int8", "The codes of both input and output are off by 128.", both)
    yield from _other_tensors(case, shown)


def read_as_floats(values: Array) -> Array:
    """``data.f`` on narrower elements. The floats that lie beyond the tensor, wholly or in part, are masked."""
    size = values[0].size
    beyond = np.arange(size) >= size * values.itemsize // 4
    return masked(reinterpreted(values, np.float32, size), beyond)


def _read_with(case: Case, changes: Mapping[Tensor, Callable[[Array], Array]], feed: Feed | None = None) -> Prediction:
    @np.errstate(all="ignore")
    def predict(vectors: Numbers) -> Values | None:
        values = case.run(vectors, feed)
        return values and values | {
            tensor.index: change(values[tensor.index]).reshape(-1, *tensor.shape) for tensor, change in changes.items()
        }

    return predict


def _element_types(tensor: Tensor, shown: ShownValues | None) -> Iterator[Change]:
    """Numbers that the tensor cannot hold have been kept as float32, and the others as its own type."""
    if shown is None:
        return
    printed = shown.dump.values.dtype

    def read_as(dtype: str, values: Array) -> Array:
        return reinterpreted(values, dtype, tensor.size).astype(printed)

    def dequantized_as(dtype: str, values: Array) -> Array:
        return (read_as(dtype, values) - np.float32(tensor.zero_point)) * np.float32(tensor.scale)

    def as_codes(values: Array) -> Array:
        """Most such floats are next to 0, which is a value that the tensor can have."""
        floats = reinterpreted(values, np.float32, tensor.size)
        return np.where(np.abs(floats) < tensor.scale / 2, tensor.zero_point, values.reshape(floats.shape)).astype(
            printed
        )

    for name, member in (("int8", "int8"), ("uint8", "uint8"), ("int16", "i16"), ("int32", "i32")):
        if name != tensor.type:
            sentence = f"is {tensor.type}, but was read as {name} (data.{member})"
            yield Change("wrong-element-type", sentence, partial(read_as, name))
            if shown.is_foreign and is_quantized(tensor):
                yield Change("wrong-element-type", f"{sentence} and dequantized", partial(dequantized_as, name))
    sentence = f"is {tensor.type}, but was read as floats (data.f)"
    if shown.is_foreign and tensor.nbytes >= 4:
        yield Change("wrong-element-type", sentence, read_as_floats)
    elif not shown.is_foreign and is_quantized(tensor) and shown.dump.low is not None:
        yield Change("wrong-element-type", sentence, as_codes)


def _rankings(tensor: Tensor) -> Iterator[Change]:
    if tensor.rank and tensor.shape[-1] > 1:
        yield Change("outputs-reordered", "was printed in reverse order", lambda values: values[..., ::-1])
    if tensor.rank and tensor.shape[-1] > 2:
        yield Change("outputs-reordered", "was printed with the highest first", lambda each: np.sort(each)[..., ::-1])
        yield Change("outputs-reordered", "was printed with the lowest first", np.sort)


def _fitted_order(case: Case, tensor: Tensor) -> Iterator[Guess]:
    """One order for all vectors, as when the labels are sorted in another way than the classes."""
    shown = case.values_of(tensor)
    if not shown or shown.is_foreign or shown.is_partial or not 2 < tensor.size <= _MOST_CLASSES:
        return
    shown = shown.rows(np.argsort(~np.isin(shown.vectors, case.differing), kind="stable")[:_MOST_VECTORS])
    right = case.predicted[tensor.index][shown.vectors].reshape(-1, tensor.size)
    fitting = np.array([~shown.differing(np.repeat(column, tensor.size)).any(axis=0) for column in right.T])
    order = np.zeros(tensor.size, np.int64)
    for printed in np.lexsort((~fitting.diagonal(), fitting.sum(axis=0))):
        if not fitting[:, printed].any():
            return
        order[printed] = printed if fitting[printed, printed] else fitting[:, printed].argmax()
        fitting[order[printed]] = False
    classes = listed(order.tolist(), _NAMED_CLASSES)
    predict = _read_with(case, {tensor: lambda values: values.reshape(-1, tensor.size)[:, order]})
    yield Guess("outputs-reordered", f"The output was printed in the order {classes}.", predict, any_order=True)


def _fills(tensor: Tensor) -> Iterator[Change]:
    def filled(fill: int, values: Array) -> Array:
        return np.full((len(values), tensor.nbytes), fill, np.uint8).view(tensor.dtype)

    def inverted(values: Array) -> Array:
        return (~reinterpreted(values, np.uint8, tensor.nbytes)).view(tensor.dtype)

    for fill in _FILLS:
        yield Change("output-not-written", f"was never written: all its bytes are 0x{fill:02X}", partial(filled, fill))
    yield Change("output-not-written", "was never written: it still holds what the self-test filled it with", inverted)


def _other_tensors(case: Case, shown: list[Tensor]) -> Iterator[Guess]:
    def predict(sources: Mapping[Tensor, Tensor], vectors: Numbers) -> Values | None:
        values = case.run(vectors, keep=[each.index for each in sources.values()])
        return values and values | {
            tensor.index: reinterpreted(values[source.index], tensor.dtype, tensor.size).reshape(-1, *tensor.shape)
            for tensor, source in sources.items()
        }

    model = case.program.model
    others = [model.main.tensors[index] for index in case.expected] if len(shown) == 1 else []
    choices = [[other] for other in others] or permutations(shown if len(shown) <= _MOST_OUTPUTS else [])
    for choice in choices:
        sources = {tensor: other for tensor, other in zip(shown, choice, strict=False) if other is not tensor}
        if sources and all(other.type == each.type and other.size >= each.size for each, other in sources.items()):
            tensor, other = next(iter(sources.items()))
            sentence = f"Tensor {other.index} ({other.name!r}) was read in place of tensor {tensor.index}."
            if all(each in model.outputs for each in (*sources, *sources.values())):
                numbers = ", ".join(str(model.outputs.index(each)) for each in choice)
                reordered = f"The model's outputs were taken in another order: the dump shows output {numbers}."
                yield Guess("outputs-reordered", reordered, partial(predict, sources))
            yield Guess("other-tensor", sentence, partial(predict, sources))
