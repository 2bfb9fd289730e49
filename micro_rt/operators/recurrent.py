"""UNIDIRECTIONAL_SEQUENCE_LSTM and circle's GRU."""

import math
from dataclasses import replace

import numpy as np

from micro_kernels.operators import recurrent
from micro_kernels.operators.recurrent import GateActivation
from micro_kernels.operators.sigmoids import Int16SigmoidParams
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.requantize import WIDE_ROUNDING, Multiplier, quantize_multiplier
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call, shared, state
from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.operands import is_private
from micro_rt.operators.outcomes import Outcome, modelled_only_if, undefined_unless
from micro_rt.operators.rescaling import Precision, unclamped_stage

# The positions of an LSTM's 24 inputs.
INPUT_WEIGHTS, RECURRENT_WEIGHTS, BIASES, HIDDEN, CELL = range(1, 5), range(5, 9), range(12, 16), 18, 19
WEIGHTS = (*INPUT_WEIGHTS, *RECURRENT_WEIGHTS)
EXTENSIONS = {"peepholes": range(9, 12), "a projection": range(16, 18), "layer normalization": range(20, 24)}
_PASSES_PER_TIME_STEP = 100
"""The cost of one time step's activations. Time steps cannot be vectorized."""

_BIAS_TYPES = {"float32": "float32", "int8": "int32", "int16": "int64"}
_GATE_FRACTION_BITS = 12


def extensions_of(node: Node) -> list[str]:
    """The optional features that this LSTM uses."""
    return [name for name, positions in EXTENSIONS.items() if any(map(node.optional, positions))]


def require_lstm_shapes(node: Node, outcome: Outcome = undefined_unless) -> None:
    x, hidden = node.input(), node.input(HIDDEN)
    undefined_unless(x.rank >= 3 and hidden.rank >= 2, f"input and state need ranks 3 and 2, not {x} and {hidden}")
    batches, depth, units = x.shape[1 if node.options["time_major"] else 0], x.shape[2], hidden.shape[1]
    wanted = [
        *((node.input(position), (units, depth)) for position in INPUT_WEIGHTS),
        *((node.input(position), (units, units)) for position in RECURRENT_WEIGHTS),
        *((node.optional(position), (units,)) for position in BIASES),
        (node.output, (*x.shape[:2], units)),
    ]
    for each, shape in wanted:
        outcome(each is None or each.shape == shape, f"{each} should have shape {list(shape)}")
    fits = hidden.size == node.input(CELL).size == batches * units
    outcome(fits, f"the states {hidden} and {node.input(CELL)} do not fit {batches} batches")


def configure_lstm(
    node: Node,
    *,
    keeps_state: str = "float32 int8 int16",
    float_fallback: GateActivation = "NONE",
    integer_fallback: GateActivation = "NONE",
    clips_nan: bool = False,
    saturates_terms: bool = True,
    per_tensor_product: Precision = np.float64,
    shifts_cell: bool = False,
    gate_scale: float = 2.0**-15,
) -> Call:
    """``keeps_state`` lists the input types whose state persists. A fallback replaces any activation but TANH.

    ``clips_nan`` and ``saturates_terms`` go into the params. Without the latter, a clip that rounds to 0 is off.
    With ``shifts_cell``, a cell state with more than 12 fraction bits loses the others in place. ``gate_scale`` is what
    the runtime takes for the scale of a gate's activation.
    """
    require_lstm_shapes(node)
    x, hidden, cell = map(node.input, (0, HIDDEN, CELL))
    modelled_only_if(x.rank == 3 and x.size and hidden.size, f"expected rank 3 and no empty tensor: {x}, {hidden}")
    _require_types(node)
    for each in (hidden, cell):
        modelled_only_if(is_private(node, each), f"the state {each.name!r} is also used elsewhere")
    weights = [shared(node.optional(position)) for position in (*WEIGHTS, *BIASES)]
    states = [state(each, kept=x.type in keeps_state.split()) for each in (hidden, cell)]
    work = 4 * node.output.size * (x.shape[2] + hidden.shape[1])
    time_steps = x.shape[0 if node.options["time_major"] else 1]
    fallback = float_fallback if x.type == "float32" else integer_fallback
    cell_gate = "TANH" if activation_of(node) == "TANH" else fallback
    if x.type == "float32":
        clip = node.options["cell_clip"]
        floats = recurrent.FloatLstmParams(node.options["time_major"], cell_gate, clip if clip > 0 else None, clips_nan)
        passes = x.shape[2] + time_steps * (_PASSES_PER_TIME_STEP + hidden.shape[1])
        return node.call(recurrent.float_lstm, floats, x, *weights, *states, work=work, passes=passes)
    params = _lstm_params(node, cell_gate, per_tensor_product, gate_scale, saturates_terms=saturates_terms)
    if shifts_cell and (shift := cell_tanh_shift(node)) < 0:
        params = replace(params, cell_shift=-shift, cell_tanh=Int16SigmoidParams(3, 0))
    return node.call(recurrent.lstm, params, x, *weights, *states, work=work, passes=time_steps * _PASSES_PER_TIME_STEP)


def _require_types(node: Node) -> None:
    kind = node.input().type
    wanted = {
        **dict.fromkeys(WEIGHTS, "float32" if kind == "float32" else "int8"),
        **dict.fromkeys(BIASES, _BIAS_TYPES[kind]),
        HIDDEN: kind,
        CELL: "float32" if kind == "float32" else "int16",
    }
    for each, type_name in [*((node.optional(at), name) for at, name in wanted.items()), (node.output, kind)]:
        if each is not None and each.type != type_name:
            is_too_short = each.dtype.itemsize < np.dtype(type_name).itemsize
            (undefined_unless if is_too_short else modelled_only_if)(False, f"expected {type_name}, got {each}")


def gate_multiplier(node: Node, source: Tensor, positions: range, product: Precision = np.float64) -> Multiplier:
    """The multiplier, per gate and unit, that rescales ``source`` times the weights at these positions to Q3.12."""
    weights = [node.input(position) for position in positions]
    for each in weights:
        undefined_unless(each.scales.size <= 1, f"{each} has several scales, which leaves its multiplier unset")
        modelled_only_if(each.zero_point == 0, f"{each} has the zero point {each.zero_point}")
    symmetric = source.type == "int8" or source.zero_point == 0
    modelled_only_if(symmetric and -128 <= source.zero_point <= 127, f"{source} has the zero point {source.zero_point}")
    scales = np.repeat([each.scale for each in weights], weights[0].shape[0])
    real = (product(source.scale) * scales.astype(product)).astype(np.float64) * 2**_GATE_FRACTION_BITS
    if source.type == "int8":
        return node.multiplier(real)
    modelled_only_if(real.max() < 2**7, f"multiplier {real.max():g} is too large for 64-bit sums")
    return quantize_multiplier(real, WIDE_ROUNDING)


def cell_tanh_shift(node: Node) -> int:
    """The left shift that takes a quantized cell state to Q3.12."""
    scale = float(node.input(CELL).scale)
    power = math.log2(scale) if 2**-30 <= scale <= 1 else math.nan
    modelled_only_if(abs(power % 1 - 0.5) > 1e-4, f"the cell state's scale {scale:g} is not a power of two")
    return round(power) + _GATE_FRACTION_BITS


def _lstm_params(
    node: Node, cell_gate: GateActivation, product: Precision, gate_scale: float, *, saturates_terms: bool
) -> recurrent.LstmParams:
    x, hidden, cell_scale = node.input(), node.input(HIDDEN), float(node.input(CELL).scale)
    shift, clip = cell_tanh_shift(node), node.options["cell_clip"]
    code = int(min(clip / cell_scale, 2**15 - 1)) if clip > 0 else 0
    clips = code > 0 or (clip > 0 and saturates_terms)
    return recurrent.LstmParams(
        time_major=node.options["time_major"],
        cell_gate=cell_gate,
        cell_clamp=Clamp(-code, code) if clips else Clamp.spanning(np.dtype(np.int16)),
        cell_tanh=Int16SigmoidParams(3 << max(shift, 0), max(-shift, 0)),
        saturates_terms=saturates_terms,
        input_offset=-x.zero_point,
        input_multiplier=gate_multiplier(node, x, INPUT_WEIGHTS, product),
        recurrent_multiplier=gate_multiplier(node, hidden, RECURRENT_WEIGHTS, product),
        forget_multiplier=node.multiplier(gate_scale),
        update_multiplier=node.multiplier(gate_scale**2 / cell_scale),
        output_stage=unclamped_stage(node.multiplier(gate_scale**2 / np.float64(hidden.scale)), hidden),
    )


def configure_gru(node: Node) -> Call:
    x, input_weights, recurrent_weights, initial_state, y = *map(node.input, (0, 1, 3, 5)), node.output
    biases = node.optional(2), node.optional(4)
    for each in (*node.inputs, y):
        undefined_unless(each is None or each.type == "float32", f"expected float32, got {each}")
    undefined_unless(initial_state.is_constant or not initial_state.is_variable, "the initial state is never allocated")
    modelled_only_if(x.rank == 3 and y.rank, f"expected an input of rank 3 and a non-scalar output: {x}, {y}")
    units = y.shape[-1]
    modelled_only_if(
        (input_weights.shape, recurrent_weights.shape) == ((3 * units, x.shape[2]), (3 * units, units))
        and all(each is None or each.size == 3 * units for each in biases),
        f"the weights {input_weights} and {recurrent_weights} or the biases do not fit {x} and {y}",
    )
    undefined_unless(initial_state.size >= y.size, f"the output {y} is larger than the state {initial_state}")
    weights = map(shared, (input_weights, biases[0], recurrent_weights, biases[1]))
    work = x.shape[0] * (input_weights.size + recurrent_weights.size)
    passes = x.shape[2] + x.shape[0] * (_PASSES_PER_TIME_STEP + units)
    return node.call(recurrent.gru, None, x, *weights, initial_state, work=work, passes=passes)
