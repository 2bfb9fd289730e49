"""Binary arithmetic on the desktop."""

from dataclasses import replace

import numpy as np

from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.arithmetic import DIV_SHIFT, OPERATORS
from micro_rt.targets.tflm.common import symmetric_int16


def _taking(name: str, types: str) -> Support:
    return replace(inherit(OPERATORS[name]), types=types)


_ALL = "float32 int8 uint8 int16 int32 int64"

LITERT = {
    "ADD": replace(_taking("ADD", _ALL), checks=(symmetric_int16,)).tuned(clamps_int32=True, shifts_powers_of_two=True),
    "SUB": replace(_taking("SUB", _ALL), checks=(symmetric_int16,)).tuned(shifts_powers_of_two=True, unchecked=True),
    "MUL": _taking("MUL", _ALL),
    "DIV": replace(_taking("DIV", "float32 int8 uint8 int16 int32"), hazards=(DIV_SHIFT,)).tuned(
        refuses_integer_zero=True
    ),
    "SQUARED_DIFFERENCE": _taking("SQUARED_DIFFERENCE", "float32 int8 int32"),
    "MAXIMUM": _taking("MAXIMUM", _ALL),
    "MINIMUM": _taking("MINIMUM", _ALL),
    "FLOOR_DIV": _taking("FLOOR_DIV", "float32 int8 int16 int32"),
    "FLOOR_MOD": _taking("FLOOR_MOD", "float32 int8 int16 int32 int64"),
    "ADD_N": _taking("ADD_N", "float32 int32"),
    "PRELU": _taking("PRELU", "float32 int8 uint8 int16").tuned(precision=np.float32),
}

TFLITE_2_14 = {
    "MUL": LITERT["MUL"].tuned(precision=np.float32),
}
