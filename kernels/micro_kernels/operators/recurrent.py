"""LSTM and GRU.

The LSTM kernels take a sequence, then four input weights, four recurrent weights and four biases, each in the order
input, forget, cell and output gate, then the hidden state and the cell state, which they update in place, and the
output. All gates are computed together, and their input terms for the whole sequence at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from micro_kernels.operators.sigmoids import Q3_12, Int16SigmoidParams, float_logistic, int16_logistic, int16_tanh
from micro_kernels.primitives.arrays import Array, Floats, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.cpu import HOST, Cpu
from micro_kernels.primitives.dot_products import exact_matmul, sequential_matmul
from micro_kernels.primitives.fixed_point import saturate, widen, wrap
from micro_kernels.primitives.lookup_tables import all_values
from micro_kernels.primitives.requantize import Multiplier, OutputStage
from micro_kernels.status import Status

GateActivation: TypeAlias = Literal["TANH", "LOGISTIC", "NONE"]

_FINITE = Clamp.spanning(np.dtype(np.float32))


@dataclass(frozen=True)
class FloatLstmParams:
    """Parameters of a float LSTM. With ``clips_nan``, the cell clip turns NaN into its upper bound."""

    time_major: bool
    cell_gate: GateActivation
    cell_clip: float | None
    clips_nan: bool


class Activations(NamedTuple):
    """The activations of a quantized LSTM, as tables in the order of `all_values`."""

    logistic: Array
    cell_gate: Array
    cell_tanh: Array


@dataclass(frozen=True, eq=False)
class LstmParams:
    """Parameters of a quantized LSTM. The first two multipliers have one entry per unit of each gate.

    With ``saturates_terms``, each term of a sum saturates to 16 bits before it is added; otherwise only the first is.
    ``cell_shift`` shifts the state itself right before its tanh, which is a bug of old TFLM.
    """

    time_major: bool
    cell_gate: GateActivation
    cell_clamp: Clamp
    cell_tanh: Int16SigmoidParams
    saturates_terms: bool
    input_offset: int
    input_multiplier: Multiplier
    recurrent_multiplier: Multiplier
    forget_multiplier: Multiplier
    update_multiplier: Multiplier
    output_stage: OutputStage
    cell_shift: int = 0

    @property
    def activations(self) -> Activations:
        return Activations(_table("LOGISTIC", Q3_12), _table(self.cell_gate, Q3_12), _table("TANH", self.cell_tanh))


def float_lstm(params: FloatLstmParams, x: Floats, *arrays: Floats, cpu: Cpu = HOST) -> Status:
    """TFLM's ``EvalLstm``. Infinite products become the largest float. FMA applies only to the dot products."""
    input_weights, recurrent_weights, bias = _concatenated_gates(arrays)
    hidden, cell, output = _states_and_output(arrays, time_major=params.time_major)
    from_input = _time_first(_dense(x, input_weights, bias, cpu), time_major=params.time_major)
    minimum = np.fmin if params.clips_nan else np.minimum
    for given, result in zip(from_input, output, strict=True):
        gates = given + _dense(hidden, recurrent_weights, None, cpu)
        input_gate, forget, candidate, output_gate = np.split(float_logistic(gates, cpu), 4, axis=-1)
        if params.cell_gate != "LOGISTIC":
            raw = np.split(gates, 4, axis=-1)[2]
            candidate = cpu.libm.tanhf(raw) if params.cell_gate == "TANH" else raw
        cell[...] = _FINITE(forget * cell) + _FINITE(input_gate * candidate)
        if params.cell_clip is not None:
            cell[...] = np.maximum(minimum(cell, params.cell_clip), -params.cell_clip)
        result[...] = hidden[...] = cpu.libm.tanhf(cell) * output_gate
    return Status.OK


def lstm(params: LstmParams, x: Array, *arrays: Array) -> Status:
    """TFLM's ``EvalLstm`` and ``arm_lstm_unidirectional_s8`` and ``_s16``. Gates are Q3.12, activations Q0.15."""
    input_weights, recurrent_weights, bias = _concatenated_gates(arrays)
    hidden, cell, output = _states_and_output(arrays, time_major=params.time_major)
    from_input = _scaled(params.input_multiplier, exact_matmul(widen(x) + params.input_offset, input_weights) + bias)
    for given, result in zip(_time_first(from_input, time_major=params.time_major), output, strict=True):
        from_state = exact_matmul(widen(hidden) - params.output_stage.offset, recurrent_weights)
        gates = lstm_sum(params, given, _scaled(params.recurrent_multiplier, from_state))
        cell[...], hidden[...] = lstm_cell(params, np.split(gates, 4, axis=-1), cell)
        result[...] = hidden
    return Status.OK


def lstm_sum(params: LstmParams, first: Ints, second: Ints) -> Ints:
    """Of a gate's two terms, or of the cell state's, in 16 bits."""
    return saturate(wrap(saturate(first, 16) + (saturate(second, 16) if params.saturates_terms else second)), 16)


def lstm_cell(params: LstmParams, gates: Sequence[Ints], cell: Array) -> tuple[Ints, Ints]:
    """The next cell state and hidden state, from the four gates before their activations."""
    logistic, cell_gate, cell_tanh = params.activations
    input_gate, forget, candidate, output_gate = map(_activate, (logistic, logistic, cell_gate, logistic), gates)
    kept, update = params.forget_multiplier(forget * cell), params.update_multiplier(input_gate * candidate)
    cell = params.cell_clamp(lstm_sum(params, kept, update)) >> params.cell_shift
    return cell, params.output_stage(_activate(cell_tanh, cell) * output_gate)


def gru(
    x: Floats,
    input_weights: Floats,
    input_bias: Floats | None,
    recurrent_weights: Floats,
    recurrent_bias: Floats | None,
    initial_state: Floats,
    output: Floats,
    *,
    cpu: Cpu = HOST,
) -> Status:
    """onert-micro's ``pal::GRU``: one batch, with time along the input's first axis.

    With the gates z, r and n in that order, ``n = tanh(r * recurrent_n + input_n)`` and ``h = z * h + (1 - z) * n``.
    Output beyond one state is copied from ``initial_state``. FMA applies only to the dot products.
    """
    count, time_steps, units = len(x), x.shape[1], recurrent_weights.shape[1]
    states = output.reshape(count, -1)
    states[...] = initial_state.reshape(count, -1)[:, : states.shape[1]]
    hidden = states[:, :units]
    from_input = _dense(x.reshape(count, -1, x.shape[-1])[:, :time_steps], input_weights.T, input_bias, cpu)
    for given in from_input.swapaxes(0, 1):
        from_state = _dense(hidden, recurrent_weights.T, recurrent_bias, cpu)
        update, reset = np.split(float_logistic((from_state + given)[:, : 2 * units], cpu), 2, axis=-1)
        raw = reset * from_state[:, 2 * units :] + given[:, 2 * units :]
        candidate = np.where(np.abs(raw) > 19, np.sign(raw), cpu.libm.tanhf(raw))
        hidden[...] = hidden * update + candidate * (1 - update)
    return Status.OK


def _concatenated_gates(arrays: Sequence[Array | None]) -> tuple[Array, Array, Array]:
    """The input weights, recurrent weights and biases of all gates, with a column per unit. A missing bias is 0."""
    first = arrays[0]
    assert first is not None
    filled = [np.zeros(len(first), first.dtype) if each is None else each for each in arrays[:12]]
    return np.concatenate(filled[:4]).T, np.concatenate(filled[4:8]).T, np.concatenate(filled[8:])


def _states_and_output(arrays: Sequence[Array], *, time_major: bool) -> tuple[Array, Array, Array]:
    output = _time_first(arrays[14], time_major=time_major)
    return arrays[12].reshape(output.shape[1:]), arrays[13].reshape(output.shape[1:]), output


def _time_first(sequence: Array, *, time_major: bool) -> Array:
    """A view as ``(time_steps, vectors, batches, depth)``."""
    return np.moveaxis(sequence, 1 if time_major else 2, 0)


@lru_cache(maxsize=16)
def _table(name: GateActivation, params: Int16SigmoidParams) -> Array:
    codes = all_values(np.dtype(np.int16))
    if name == "NONE":
        return codes
    return (int16_tanh if name == "TANH" else int16_logistic)(params, codes).astype(np.int16)


def _activate(table: Array, x: Ints) -> Ints:
    return widen(table.take(x & 0xFFFF))


def _dense(x: Floats, weights: Floats, bias: Floats | None, cpu: Cpu) -> Floats:
    return _FINITE(sequential_matmul(x, weights, cpu) + (0 if bias is None else bias.reshape(-1)))


def _scaled(multiplier: Multiplier, totals: Ints) -> Ints:
    return multiplier(wrap(totals, multiplier.rounding.accumulator_bits))
