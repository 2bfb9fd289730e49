"""TFLM's LSTM."""

from micro_rt.operators.fused_activation import activation_of
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.recurrent import (
    BIASES,
    CELL,
    HIDDEN,
    WEIGHTS,
    configure_lstm,
    extensions_of,
    require_lstm_shapes,
)
from micro_rt.targets.checks import arity, input_type, same_type, when
from micro_rt.targets.table import Support


def _is_plain_lstm(node: Node) -> None:
    for position in (WEIGHTS[1], BIASES[1]):
        undefined_unless(node.optional(position), f"input {position} is missing, but the kernel reads its type")
    for position in (0, *WEIGHTS, *BIASES, HIDDEN, CELL):
        refused_unless(node.optional(position), f"input {position} is missing; four gates and two states are needed")
    refused_unless(not extensions_of(node), f"unsupported: {' and '.join(extensions_of(node))}")
    refused_unless(node.input(HIDDEN).is_variable and node.input(CELL).is_variable, "the states must be variables")
    for group, positions in {"input and hidden state": (0, HIDDEN), "weights": WEIGHTS, "biases": BIASES}.items():
        types = sorted({node.input(position).type for position in positions})
        refused_unless(len(types) == 1, f"the {group} must have the same type, not {' and '.join(types)}")


def _tensors_fit(node: Node) -> None:
    require_lstm_shapes(node, refused_unless)


def has_tanh(node: Node) -> None:
    refused_unless(activation_of(node) == "TANH", f"the activation must be TANH, not {activation_of(node)}")


LSTM = Support(
    configure_lstm,
    "float32 int8 int16",
    checks=(arity(24), _is_plain_lstm, same_type, _tensors_fit, input_type(CELL, "float32 int16")),
    run_checks=(when("int8 int16", input_type(1, "int8")),),
    asserts=(has_tanh,),
)

OPERATORS = {"UNIDIRECTIONAL_SEQUENCE_LSTM": LSTM}
