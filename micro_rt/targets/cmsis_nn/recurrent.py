"""CMSIS-NN's LSTM. Float models run TFLM's reference kernel."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from micro_kernels.primitives.arrays import Doubles
from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.operators.recurrent import BIASES, HIDDEN, INPUT_WEIGHTS, RECURRENT_WEIGHTS, WEIGHTS, gate_multiplier
from micro_rt.targets.checks import constant_input, when
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.tflm.recurrent import LSTM, has_tanh


def _largest_sums(node: Node) -> Iterator[tuple[Doubles, Doubles]]:
    """For each of an int16 LSTM's two products: a bound on the sum of each unit, and its multiplier."""
    bias = np.abs(np.concatenate([node.constant(position) for position in BIASES]).astype(np.float64))
    for source, positions, start in ((0, INPUT_WEIGHTS, bias), (HIDDEN, RECURRENT_WEIGHTS, 0)):
        weights = np.concatenate([node.constant(position) for position in positions]).astype(np.float64)
        yield 2**15 * np.abs(weights).sum(axis=1) + start, gate_multiplier(node, node.input(source), positions).real


def _scaled_sums_fit(node: Node) -> None:
    fit = all((sums * multipliers).max() < 2**29 for sums, multipliers in _largest_sums(node))
    modelled_only_if(fit, "the gates can overflow 32 bits before they are rounded")


def _sums_fit(node: Node) -> None:
    modelled_only_if(all(sums.max() < 2**31 for sums, _ in _largest_sums(node)), "the sums can overflow 32 bits")


_LOST_STATE = Hazard(
    id="cmsis-lstm-state",
    name="lstm-state-reset-every-run",
    condition="The model has an int8 or int16 LSTM.",
    effect="Every inference starts from fresh state, whereas TFLM's reference kernel keeps the previous state.",
    advice="Give the model whole sequences, or carry the state through inputs and outputs.",
    applies=lambda node: node.input().type != "float32",
)

_LOGISTIC_CELL_GATE = Hazard(
    id="cmsis-lstm-activation",
    name="lstm-cell-gate-uses-logistic",
    condition="An int8 or int16 LSTM has an activation other than TANH.",
    effect="Its cell gate uses the logistic function, whatever the activation.",
    advice="Train the LSTM with tanh.",
    applies=lambda node: node.input().type != "float32" and activation_of(node) != "TANH",
)

_LSTM = replace(
    LSTM,
    checks=(*LSTM.checks, *map(constant_input, (*WEIGHTS, *BIASES))),
    run_checks=(*LSTM.run_checks, when("int16", _scaled_sums_fit)),
    asserts=(when("float32", has_tanh),),
    hazards=(_LOST_STATE, _LOGISTIC_CELL_GATE),
).tuned(
    keeps_state="float32",
    integer_fallback="LOGISTIC",
    clips_nan=True,
    saturates_terms=False,
    per_tensor_product=np.float32,
)

LIBRARY = {"UNIDIRECTIONAL_SEQUENCE_LSTM": _LSTM}
HELIUM = {"UNIDIRECTIONAL_SEQUENCE_LSTM": replace(_LSTM, run_checks=(*_LSTM.run_checks, when("int16", _sums_fit)))}
