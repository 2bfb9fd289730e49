"""The integer SVDF and LSTM. Their matrix products are dense layers, and the LSTM's activations tables."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from micro_kernels.operators.recurrent import Activations, LstmParams, lstm_cell, lstm_sum
from micro_kernels.operators.svdf import SvdfParams, time_terms
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.jit.language import LANES, Code, Pointer, Value, Variable, trace
from micro_rt.jit.lowered import Routine, per_vector, require, shared_constant
from micro_rt.jit.scaling import FACTOR, EmitOutputStage, Scaling, clamp_arguments, factors_of, scale, stage_arguments
from micro_rt.jit.serial.jobs import Job, elements, scratch, state_of
from micro_rt.jit.serial.moves import BLOCK, copied
from micro_rt.jit.serial.weighted import lower_dense
from micro_rt.jit.weighted import constant_weights
from micro_rt.operators.call import Call

_TAPS = 8
"""Of an SVDF's history, that are weighted at a time."""
_UNITS = 8
"""That are computed at a time."""
_MOST_TIME_STEPS = 2**12
_INT32 = Clamp.spanning(np.dtype(np.int32))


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
        "blocks": -(-y.size // LANES),
        "tap_blocks": weights.shape[1] // _TAPS,
    }
    routine = Routine(filter_history, (memory.dtype, scaling, y.dtype))
    tensors = {"latest": latest, "memory": memory, "totals": scratch(np.int32, y.size), "y": y}
    resets = [copied(fresh, memory)] if fresh else []
    return [*resets, *features, Job(routine, {**arguments, **tensors})]


def filter_history(code: Code, kept: np.dtype[Any], scaling: Scaling, result: np.dtype[Any]) -> None:
    """Moves the whole memory down by one, puts each filter's latest feature at its end, and weights it over time."""
    memory, latest, y = elements(code, "memory", kept), elements(code, "latest", np.int32), elements(code, "y", result)
    totals = elements(code, "totals", np.int32)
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
                sums.value += trace(time_terms, history[block], zero_point, weights[unit * tap_blocks + block])
            totals[output] = sums.value.sum() + biases[unit]
    for block in code.loop(code.number("blocks")):
        y.view(result, LANES)[block] = stage(totals.view(np.int32, LANES)[block]).to(result)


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
        **params.activations._asdict(),
        "cell_low": cell_clamp["low"],
        "cell_high": cell_clamp["high"],
        "cell_shift": params.cell_shift,
        "batches": batches,
        "units": units,
        "blocks": -(-units // _UNITS),
        "lanes": np.arange(_UNITS, dtype=np.int32),
        "rows_per_batch": 1 if params.time_major else steps,
    }
    tensors = {"given": given, "recurring": recurring, "hidden": hidden, "cell": cell, "y": y}
    routine = Routine(update_cells, (params.saturates_terms, forget_scaling, update_scaling, scaling, y.dtype))
    for step in range(steps):
        first_row = step * batches if params.time_major else step
        jobs += [*from_state, Job(routine, {**arguments, **tensors, "first_row": first_row})]
    return jobs


def update_cells(
    code: Code, saturates_terms: bool, forget: Scaling, update: Scaling, scaling: Scaling, dtype: np.dtype[Any]
) -> None:
    """One time step, from the two terms of each gate. The lanes beyond a row's last unit store what was there."""
    units, lanes = code.number("units"), code.table("lanes", np.int32).view(np.int32, _UNITS)[0]
    low, high, shift = (code.number(f"cell_{name}").to(np.int32) for name in ("low", "high", "shift"))
    stage = EmitOutputStage(code, scaling)
    params = SimpleNamespace(
        activations=[code.table(name, np.int16) for name in Activations._fields],
        saturates_terms=saturates_terms,
        forget_multiplier=lambda x: scale(x.to(np.int32), forget, code.table("forget", FACTOR)),
        update_multiplier=lambda x: scale(x.to(np.int32), update, code.table("update", FACTOR)),
        cell_clamp=lambda x: x.to(np.int32).clamp(low, high),
        cell_shift=shift,
        output_stage=lambda x: stage(x.to(np.int32)),
    )

    def blocks(name: str, kind: DTypeLike, row: Value) -> Pointer:
        return (elements(code, name, kind) + row * units).view(kind, _UNITS)

    for batch in code.loop(code.number("batches")):
        row = code.number("first_row") + batch * code.number("rows_per_batch")
        given = [blocks("given", np.int32, 4 * row + gate) for gate in range(4)]
        recurring = [blocks("recurring", np.int32, 4 * batch + gate) for gate in range(4)]
        cell, hidden, y = blocks("cell", np.int16, batch), blocks("hidden", dtype, batch), blocks("y", dtype, row)
        for i in code.loop(code.number("blocks")):
            gates = [trace(lstm_sum, params, a[i], b[i]) for a, b in zip(given, recurring, strict=True)]
            state, result = trace(lstm_cell, params, gates, cell[i])
            is_unit = lanes < (units - i * _UNITS).to(np.int32)
            for place, values in ((cell, state), (hidden, result), (y, result)):
                place[i] = is_unit.where(values.to(place.dtype), place[i])
