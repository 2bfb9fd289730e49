"""Comparisons and selection on the desktop."""

from dataclasses import replace

from micro_rt.operators.comparisons import COMPARISONS
from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.tflm.comparisons import OPERATORS

_NUMBERS = "float32 int8 uint8 int32 int64"

LITERT = {
    **{
        name: replace(inherit(OPERATORS[name]), types=_NUMBERS + " bool" * (name in ("EQUAL", "NOT_EQUAL"))).tuned(
            unchecked=True
        )
        for name in COMPARISONS
    },
    "SELECT_V2": replace(inherit(OPERATORS["SELECT_V2"]), types=f"{_NUMBERS} int16 bool"),
}
