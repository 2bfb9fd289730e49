"""Binary arithmetic on the desktop."""

from dataclasses import replace

import numpy as np

from micro_kernels.status import Status
from micro_rt.model.tensor_types import QUANTIZED_TYPES
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.checks import when
from micro_rt.targets.desktop.common import broadcasting_up_to, has_scales, with_types
from micro_rt.targets.tflm.arithmetic import DIV_SHIFT, OPERATORS
from micro_rt.targets.tflm.common import symmetric_int16


def _keeps_shape(node: Node) -> None:
    x, alpha = node.input(0), node.input(1)
    refused_unless(alpha.rank <= x.rank and x.size >= node.output.size, f"alpha {alpha} must broadcast to {x}")


_ALL = "float32 int8 uint8 int16 int32 int64"
_TYPES = {
    **dict.fromkeys(("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM"), _ALL),
    "DIV": "float32 int8 uint8 int16 int32",
    "SQUARED_DIFFERENCE": "float32 int8 int32",
    "FLOOR_DIV": "float32 int8 int16 int32",
    "FLOOR_MOD": "float32 int8 int16 int32 int64",
    "ADD_N": "float32 int32",
    "PRELU": "float32 int8 uint8 int16",
}
_INHERITED = {name: with_types(OPERATORS[name], types) for name, types in _TYPES.items()}
_INT16_CHECKS = (when("int16", has_scales, symmetric_int16),)

LITERT = {
    **_INHERITED,
    "ADD": replace(_INHERITED["ADD"], checks=_INT16_CHECKS).tuned(clamps_int32=True, shifts_powers_of_two=True),
    "SUB": replace(_INHERITED["SUB"], checks=_INT16_CHECKS).tuned(shifts_powers_of_two=True, unchecked=True),
    "DIV": replace(_INHERITED["DIV"], hazards=(DIV_SHIFT,)).tuned(refuses_zero_in=(*QUANTIZED_TYPES, "int32")),
    "ADD_N": _INHERITED["ADD_N"].tuned(clamps_infinity=True),
    "PRELU": replace(_INHERITED["PRELU"], checks=(*_INHERITED["PRELU"].checks, _keeps_shape)),
}

TFLITE_2_14 = {
    **{name: broadcasting_up_to(4, LITERT[name]) for name in ("FLOOR_DIV", "FLOOR_MOD")},
    **{name: broadcasting_up_to(5, LITERT[name]) for name in ("SUB", "MAXIMUM", "MINIMUM")},
    "MUL": broadcasting_up_to(4, LITERT["MUL"], pads_shapes=True).tuned(precision=np.float32),
    "DIV": broadcasting_up_to(
        5, replace(LITERT["DIV"], types="float32 uint8 int32", other_types=Status.UNSUPPORTED_TYPE)
    ).tuned(precision=np.float32, refuses_zero_in=()),
    "SQUARED_DIFFERENCE": broadcasting_up_to(4, LITERT["SQUARED_DIFFERENCE"], unless="int8"),
    "PRELU": broadcasting_up_to(
        4, replace(LITERT["PRELU"], types="float32 int8 uint8", other_types=Status.UNSUPPORTED_TYPE)
    ).tuned(precision=np.float32),
}
