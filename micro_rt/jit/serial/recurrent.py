"""The integer SVDF and LSTM. Their matrix products are dense layers, and the LSTM's activations tables."""

from functools import lru_cache
from typing import Any

import numpy as np

from micro_kernels.operators.recurrent import LstmParams
from micro_kernels.operators.sigmoids import Q3_12, Int16SigmoidParams, int16_logistic, int16_tanh
from micro_kernels.operators.svdf import SvdfParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.lookup_tables import all_values
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.jit.language import Code, Pointer, Value, Variable
from micro_rt.jit.lowered import Routine, per_vector, require, shared_constant
from micro_rt.jit.scaling import FACTOR, EmitOutputStage, Scaling, clamp_arguments, factors_of, scale, stage_arguments
from micro_rt.jit.serial.jobs import Job, elements, scratch, state_of
from micro_rt.jit.serial.moves import BLOCK, copied
from micro_rt.jit.serial.weighted import lower_dense
from micro_rt.jit.weighted import constant_weights
from micro_rt.operators.call import Call

_TAPS = 8
"""Of an SVDF's history, that are weighted at a time."""
_MOST_TIME_STEPS = 2**12
_INT16, _INT32 = (Clamp.spanning(np.dtype(each)) for each in (np.int16, np.int32))


def lower_svdf(call: Call) -> list[Job]:
    x, (y,), params = per_vector(call, 0), call.outputs, call.params
    assert isinstance(params, SvdfParams)
    feature_weights, time_weights = constant_weights(call, 1), constant_weights(call, 2)
    (memory, fresh), (batches, depth), (filters, length) = state_of(call, 4), x.shape, time_weights.shape
    units = filters // params.rank
    require(memory.type in ("int8", "int16") and time_weights.dtype == memory.dtype and feature_weights.dtype == "int8")
    require((feature_weights.shape, y.shape, units * params.rank) == ((filters, depth), (batches, units), filters))
    require(memory.size == batches * filters * length and abs(params.memory_zero_point) <= 2**16)
    if (bias := shared_constant(call, 3)) is None:
        bias = np.zeros(units, np.int32)
    require(bias.dtype == np.int32 and bias.size == units and params.feature_multiplier.rounding.accumulator_bits == 32)

    latest, stage = scratch(np.int32, batches, filters), OutputStage(params.feature_multiplier, 0, params.feature_clamp)
    feature_bias = np.full(filters, params.feature_bias).astype(np.int32)
    features = lower_dense(call, x, params.input_offset, feature_weights, feature_bias, stage, latest)
    weights = np.pad(time_weights.reshape(units, -1).astype(np.int32), [(0, 0), (0, -params.rank * length % _TAPS)])
    scaling, arguments = stage_arguments(params.output_stage, y)
    arguments |= {
        "weights": np.ascontiguousarray(weights),
        "biases": np.ascontiguousarray(bias),
        "zero_point": params.memory_zero_point,
        "memory_blocks": -(-memory.nbytes // BLOCK),
        "features": latest.size,
        "length": length,
        "batches": batches,
        "units": units,
        "taps": params.rank * length,
        "tap_blocks": weights.shape[1] // _TAPS,
    }
    routine = Routine(filter_history, (memory.dtype, scaling, y.dtype))
    resets = [copied(fresh, memory)] if fresh else []
    return [*resets, *features, Job(routine, {**arguments, "latest": latest, "memory": memory, "y": y})]


def filter_history(code: Code, kept: np.dtype[Any], scaling: Scaling, result: np.dtype[Any]) -> None:
    """Moves the whole memory down by one, puts each filter's latest feature at its end, and weights it over time."""
    memory, latest, y = elements(code, "memory", kept), elements(code, "latest", np.int32), elements(code, "y", result)
    length, units, taps, tap_blocks = map(code.number, ("length", "units", "taps", "tap_blocks"))
    weights, biases = code.table("weights", np.int32).view(np.int32, _TAPS), code.table("biases", np.int32)
    zero_point, stage = code.number("zero_point").to(np.int32), EmitOutputStage(code, scaling)
    for block in code.loop(code.number("memory_blocks")):
        memory.view(np.uint8, BLOCK)[block] = (memory + 1).view(np.uint8, BLOCK)[block]
    for i in code.loop(code.number("features")):
        memory[(i + 1) * length - 1] = (latest[i] + zero_point).to(kept)
    for batch in code.loop(code.number("batches")):
        for unit in code.loop(units):
            output, sums = batch * units + unit, Variable(code.constant(0, np.int32, _TAPS))
            history = (memory + output * taps).view(kept, _TAPS)
            for block in code.loop(tap_blocks):
                sums.value += (history[block].to(np.int32) - zero_point) * weights[unit * tap_blocks + block]
            y[output] = stage(sums.value.sum() + biases[unit]).to(result)


def lower_lstm(call: Call) -> list[Job]:
    """The input terms of all time steps, and then for each its recurrent terms and `update_cells`."""
    x, (y,), params = per_vector(call, 0), call.outputs, call.params
    assert isinstance(params, LstmParams)
    (hidden, fresh_hidden), (cell, fresh_cell) = state_of(call, 13), state_of(call, 14)
    (steps, batches), units = x.shape[:2] if params.time_major else x.shape[1::-1], y.shape[-1]
    require(x.rank == 3 and y.shape == (*x.shape[:2], units) and hidden.size == cell.size == batches * units)
    require(x.type == y.type == hidden.type and cell.type == "int16" and hidden is not cell)
    require(steps <= _MOST_TIME_STEPS and 0 <= params.cell_shift < 32)
    weights, biases = (
        [constant_weights(call, 1 + i) for i in range(8)],
        [shared_constant(call, 9 + i) for i in range(4)],
    )
    require([each.shape for each in weights] == [(units, x.shape[2])] * 4 + [(units, units)] * 4)
    bias_type = f"int{params.input_multiplier.rounding.accumulator_bits}"
    require(all(each is None or each.shape == (units,) for each in biases))
    bias = np.concatenate([np.zeros(units, bias_type) if each is None else each for each in biases])

    given, recurring = scratch(np.int32, steps * batches, 4 * units), scratch(np.int32, batches, 4 * units)
    first, second = (OutputStage(each, 0, _INT32) for each in (params.input_multiplier, params.recurrent_multiplier))
    jobs = [copied(fresh, state) for fresh, state in ((fresh_hidden, hidden), (fresh_cell, cell)) if fresh]
    jobs += lower_dense(call, x, params.input_offset, np.concatenate(weights[:4]), bias, first, given)
    from_state = lower_dense(call, hidden, -params.output_stage.offset, np.vstack(weights[4:]), None, second, recurring)

    scaling, arguments = stage_arguments(params.output_stage, y)
    forget_scaling, arguments["forget"] = factors_of(params.forget_multiplier)
    update_scaling, arguments["update"] = factors_of(params.update_multiplier)
    cell_clamp = clamp_arguments(params.cell_clamp, cell)
    arguments |= {
        "logistic": _activation("LOGISTIC", Q3_12),
        "cell_gate": _activation(params.cell_gate, Q3_12),
        "cell_tanh": _activation("TANH", params.cell_tanh),
        "cell_low": cell_clamp["low"],
        "cell_high": cell_clamp["high"],
        "cell_shift": params.cell_shift,
        "batches": batches,
        "units": units,
        "rows_per_batch": 1 if params.time_major else steps,
    }
    tensors = {"given": given, "recurring": recurring, "hidden": hidden, "cell": cell, "y": y}
    routine = Routine(update_cells, (params.saturates_terms, forget_scaling, update_scaling, scaling, y.dtype))
    for step in range(steps):
        first_row = step * batches if params.time_major else step
        jobs += [*from_state, Job(routine, {**arguments, **tensors, "first_row": first_row})]
    return jobs


@lru_cache(maxsize=16)
def _activation(name: str, params: Int16SigmoidParams) -> Array:
    codes = all_values(np.dtype(np.int16))
    table = codes if name == "NONE" else {"LOGISTIC": int16_logistic, "TANH": int16_tanh}[name](params, codes)
    require(np.array_equal(table, _INT16(table)))
    return table.astype(np.int16)


def update_cells(
    code: Code, saturates_terms: bool, forget: Scaling, update: Scaling, scaling: Scaling, dtype: np.dtype[Any]
) -> None:
    """One time step, from the two terms of each gate."""
    logistic, cell_gate, cell_tanh = (code.table(name, np.int16) for name in ("logistic", "cell_gate", "cell_tanh"))
    low, high, shift = (code.number(f"cell_{name}").to(np.int32) for name in ("low", "high", "shift"))
    units, stage = code.number("units"), EmitOutputStage(code, scaling)

    def add(first: Value, second: Value) -> Value:
        return _saturated(_saturated(first) + (_saturated(second) if saturates_terms else second))

    for batch in code.loop(code.number("batches")):
        row = code.number("first_row") + batch * code.number("rows_per_batch")
        given, y = elements(code, "given", np.int32) + row * units * 4, elements(code, "y", dtype) + row * units
        recurring = elements(code, "recurring", np.int32) + batch * units * 4
        hidden, cell = elements(code, "hidden", dtype) + batch * units, elements(code, "cell", np.int16) + batch * units
        for unit in code.loop(units):
            input_gate, forget_gate, candidate, output_gate = (
                _entry(table, add(given[units * gate + unit], recurring[units * gate + unit]))
                for gate, table in enumerate((logistic, logistic, cell_gate, logistic))
            )
            kept = scale(forget_gate * cell[unit].to(np.int32), forget, code.table("forget", FACTOR))
            added = scale(input_gate * candidate, update, code.table("update", FACTOR))
            state = add(kept, added).clamp(low, high) >> shift
            cell[unit] = state.to(np.int16)
            y[unit] = hidden[unit] = stage(_entry(cell_tanh, state) * output_gate).to(dtype)


def _saturated(x: Value) -> Value:
    return x.clamp(_INT16.low, _INT16.high)


def _entry(table: Pointer, x: Value) -> Value:
    return table[x.to(np.uint16)].to(np.int32)
