"""Layers whose channels do not meet: a table that the NumPy kernel fills, or the routine for batches on other data."""

from dataclasses import replace

import numpy as np

from micro_kernels.operators.pooling import PoolParams
from micro_kernels.primitives.lookup_tables import all_values
from micro_rt.jit import lowering, pooling
from micro_rt.jit.lanes import Word, centre
from micro_rt.jit.language import LANES, Code
from micro_rt.jit.lowered import LoweredCall, NotCoveredError, Routine, per_vector, require
from micro_rt.jit.serial.jobs import Job, elements, scratch
from micro_rt.jit.serial.moves import converted, gathered, run_kernel, spread
from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.call import Call, Operand


def lower_table(call: Call) -> list[Job]:
    """For a function of one code. If it fails on any, or its parameters differ by channel, there is no table."""
    x, (y,) = per_vector(call, 0), call.outputs
    require(len(call.operands) == 1 and x.type in ("int8", "uint8", "int16") and x.size == y.size)
    require(max(x.scales.size, y.scales.size) <= 1)
    codes = all_values(x.dtype)
    alone = replace(call, operands=(Operand(replace(x, shape=(1,))),), outputs=(replace(y, shape=(1,)),))
    (table,) = run_kernel(alone, {0: codes}, [y.dtype], len(codes))
    return [Job(Routine(look_up, (x.dtype.itemsize, y.dtype.itemsize)), {"x": x, "y": y, "table": table, "n": y.size})]


def look_up(code: Code, index_bytes: int, entry_bytes: int) -> None:
    x, y = elements(code, "x", f"u{index_bytes}"), elements(code, "y", f"u{entry_bytes}")
    table = code.table("table", y.dtype)
    for i in code.loop(code.number("n")):
        y[i] = table[x[i]]


def lower_arithmetic(call: Call) -> list[Job]:
    if not isinstance(lowered := lowering.lower(call), LoweredCall):
        raise NotCoveredError
    words = -(-Word.of(*call.outputs).count(call.outputs[0].size) // LANES)
    return _across_channels(lowered._replace(arguments={**lowered.arguments, "words": words}), *call.outputs)


def lower_pool(kind: pooling.Pool, call: Call) -> list[Job]:
    require(lowering.lower(call))
    assert isinstance(call.params, PoolParams)
    return _across_channels(pooling.lower_pool(kind, call.params, call, LANES), *call.outputs)


def _across_channels(lowered: LoweredCall, y: Tensor) -> list[Job]:
    """Runs a routine for batches with a row's channels in its lanes. Rows are centred, and padded to fill the lanes."""
    word, jobs, inputs = Word.of(y), [], {}
    dtype, row = np.float32 if word is Word.FLOAT else np.int16, lowered.row or y.size
    stride = round_up(row, LANES * word.value)
    for name, view in lowered.inputs.items():
        x = view.tensor
        if view.elements is not None:
            jobs.append(gathered([view.tensor], view.elements, x := scratch(x.dtype, view.elements.size)))
        job, inputs[name] = spread(x, dtype, row, stride, -centre(view.tensor))
        jobs.append(job)
    result = scratch(dtype, y.size // row, stride)
    computes = Job(lowered.routine, {**lowered.arguments, **inputs, "y": result})
    return [*jobs, computes, converted(result, y, row, centre(y))]
