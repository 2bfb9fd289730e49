"""The desktop's unary maths, which takes more types. Quantized EXP, LOG and int16 RSQRT come from tables."""

from dataclasses import replace

import numpy as np

from micro_kernels.status import Status
from micro_rt.operators import unary
from micro_rt.targets.checks import when
from micro_rt.targets.desktop.common import shape_preserving, unsupported
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.common import symmetric_int16
from micro_rt.targets.tflm.unary import affine_if_quantized

_QUANTIZED = "float32 int8 int16"
_FLOAT_ONLY = shape_preserving(unary.configure_unquantized, "float32")

LITERT = {
    **dict.fromkeys(("CEIL", "COS", "FLOOR", "ROUND", "SIN", "SQUARE"), _FLOAT_ONLY),
    "ABS": shape_preserving(unary.configure_abs, f"{_QUANTIZED} int32", affine_if_quantized),
    "EXP": shape_preserving(unary.configure_function, _QUANTIZED, when("int16", symmetric_int16)).tuned(
        clamps_first=True
    ),
    "LOG": shape_preserving(unary.configure_log, _QUANTIZED, affine_if_quantized),
    "NEG": shape_preserving(unary.configure_unquantized, "float32 int8 int16 int32 int64"),
    "RSQRT": shape_preserving(unary.configure_rsqrt, _QUANTIZED, affine_if_quantized).tuned(int16_table=True),
    "SQRT": shape_preserving(unary.configure_sqrt, _QUANTIZED, affine_if_quantized),
}


def _with_types(name: str, types: str) -> Support:
    return replace(LITERT[name], types=types, other_types=Status.UNSUPPORTED_TYPE)


TFLITE_2_14 = {
    "LOG": _with_types("LOG", "float32"),
    "NEG": _with_types("NEG", "float32 int32 int64"),
    "SQRT": _with_types("SQRT", "float32"),
    **dict.fromkeys(("CEIL", "ROUND"), unsupported(_FLOAT_ONLY)),
    "ABS": LITERT["ABS"].tuned(precision=np.float32),
    "EXP": LITERT["EXP"].tuned(clamps_first=False),
    "RSQRT": _with_types("RSQRT", "float32 int8").tuned(precision=np.float32),
}
