"""Moving values. Where each element goes is learnt by running the operator's NumPy kernel on the elements' numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.status import Status
from micro_rt.jit.language import LANES, Code
from micro_rt.jit.lowered import Routine, per_vector, require
from micro_rt.jit.segment import WORD_BYTES
from micro_rt.jit.serial.jobs import Job, Memory, elements, layout_of, preset, scratch
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, Role

BLOCK = 32
"""The bytes that are copied at a time."""
_COPY = np.dtype([("source", np.int32), ("from", np.int32), ("to", np.int32)])
"""A block: which source has it, and its first byte there and in the result."""
_MOST_BLOCKS = 2**18


def lower_move(moved: slice, call: Call) -> list[Job]:
    """The operands at ``moved`` hold the values, and the others must be constant.

    The kernel runs on two vectors of numbers, which differ by one. What is equal in both results is a filling, whose
    value a run in the real type gives. That run also confirms the table.
    """
    positions = [at for at in range(len(call.operands))[moved] if call.operands[at].tensor]
    sources = [per_vector(call, at) for at in positions]
    (dtype,) = {tensor.dtype for tensor in (*sources, *call.outputs)}
    starts = np.cumsum([0, *(x.size for x in sources)])
    numbers = np.arange(starts[-1]) + np.array([[0.0], [1.0]])
    samples = (numbers[:1] * 37 % 127).astype(dtype)

    def results(values: Array) -> list[Array]:
        given = dict(zip(positions, np.split(values, starts[1:], axis=1), strict=False))
        return run_kernel(call, given, [values.dtype] * len(call.outputs), len(values))

    jobs = []
    for y, (first, second), (sample,) in zip(call.outputs, results(numbers), results(samples), strict=True):
        is_filling = second - first != 1
        filling = sample[is_filling]
        chosen = np.where(is_filling, starts[-1] + is_filling.cumsum() - 1, first).astype(np.int64)
        job = gathered([*sources, preset(filling)], chosen, y)
        require(np.concatenate([samples[0], filling])[chosen].tobytes() == sample.tobytes())
        jobs.append(job)
    return jobs


def run_kernel(call: Call, given: dict[int, Array], dtypes: Sequence[np.dtype[Any]], count: int) -> list[Array]:
    """The outputs, with a flat row for each vector, from such rows of the operands that are not constant."""
    inputs: list[Array | None] = []
    for position, operand in enumerate(call.operands):
        if (tensor := operand.tensor) is None:
            inputs.append(None)
        elif position in given:
            inputs.append(np.ascontiguousarray(given[position]).reshape(count, *tensor.shape))
        else:
            require(tensor.is_constant)
            assert tensor.data is not None
            is_shared = operand.role is Role.SHARED
            inputs.append(tensor.data if is_shared else np.broadcast_to(tensor.data, (count, *tensor.shape)))
    outputs = [np.zeros((count, *y.shape), dtype) for y, dtype in zip(call.outputs, dtypes, strict=True)]
    require(call.execute(inputs, outputs) is Status.OK)
    return [each.reshape(count, -1) for each in outputs]


def copied(x: Memory, y: Memory) -> Job:
    require(layout_of(x).size == layout_of(y).size)
    return gathered([x], np.arange(layout_of(y).size), y)


def gathered(sources: Sequence[Memory], chosen: Ints, y: Memory) -> Job:
    """Fills ``y`` with the ``chosen`` elements of the sources, which are numbered end to end."""
    layouts, result, chosen = list(map(layout_of, sources)), layout_of(y), chosen.reshape(-1)
    starts, width = np.cumsum([0, *(x.size for x in layouts)]), result.dtype.itemsize
    require(all(x.dtype == result.dtype for x in layouts) and y not in sources)
    require(chosen.size == result.size > 0 and chosen.min() >= 0 and chosen.max() < starts[-1] < 2**31 // width)
    source, to = np.searchsorted(starts, chosen, "right") - 1, np.arange(chosen.size)
    starts_run = np.r_[True, (np.diff(chosen) != 1) | (np.diff(source) != 0)]
    starts_block = (to - np.maximum.accumulate(to * starts_run)) * width % BLOCK == 0
    require(starts_block.sum() <= _MOST_BLOCKS)
    blocks = np.stack([source, (chosen - starts[source]) * width, to * width], axis=-1)[starts_block].astype(np.int32)
    return Job(Routine(move), {"sources": tuple(sources), "y": y, "blocks": blocks, "count": len(blocks)})


def move(code: Code) -> None:
    sources, blocks, y = code.table("sources", np.int64), code.table("blocks", _COPY), elements(code, "y", np.uint8)
    for i in code.loop(code.number("count")):
        block = blocks + i
        x = code.arena + sources[block["source"]] * WORD_BYTES + block["from"]
        (y + block["to"]).view(np.uint8, BLOCK)[0] = x.view(np.uint8, BLOCK)[0]


def spread(x: Tensor, dtype: type[np.generic], row: int, stride: int, offset: int) -> tuple[Job, Tensor]:
    """A copy of ``x`` plus ``offset``, whose rows start ``stride`` elements apart. Between them lies garbage."""
    y = scratch(dtype, x.size // row, stride)
    return converted(x, y, row, offset), y


def converted(x: Tensor, y: Tensor, row: int, offset: int) -> Job:
    """Casts rows of ``row`` elements, plus ``offset``. The larger tensor has padding behind each."""
    rows = min(x.size, y.size) // row
    require(rows and x.size % rows == y.size % rows == 0 and rows * row == min(x.size, y.size))
    require((x.dtype.kind == "f") == (y.dtype.kind == "f"))
    if x.size == y.size:
        rows, row = 1, x.size
    sizes = {"rows": rows, "blocks": -(-row // LANES), "x_stride": x.size // rows, "y_stride": y.size // rows}
    return Job(Routine(convert, (x.dtype, y.dtype)), {"x": x, "y": y, "offset": offset, **sizes})


def convert(code: Code, source: np.dtype[Any], result: np.dtype[Any]) -> None:
    x, y, offset = elements(code, "x", source), elements(code, "y", result), code.number("offset").to(np.int32)
    blocks, x_stride, y_stride = map(code.number, ("blocks", "x_stride", "y_stride"))
    for row in code.loop(code.number("rows")):
        x_row, y_row = (x + row * x_stride).view(source, LANES), (y + row * y_stride).view(result, LANES)
        for block in code.loop(blocks):
            y_row[block] = x_row[block] if source.kind == "f" else (x_row[block].to(np.int32) + offset).to(result)
