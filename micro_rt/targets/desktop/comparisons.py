"""Comparisons, logic and selection on the desktop."""

from micro_rt.operators.comparisons import COMPARISONS, CONNECTIVES
from micro_rt.targets.desktop.broadcasting import broadcasting_up_to, taking
from micro_rt.targets.tflm.comparisons import OPERATORS

_NUMBERS = "float32 int8 uint8 int32 int64"
_TYPES = dict.fromkeys(COMPARISONS, _NUMBERS) | dict.fromkeys(("EQUAL", "NOT_EQUAL"), f"{_NUMBERS} bool")

LITERT = {
    **{name: taking(OPERATORS[name], types).tuned(unchecked=True) for name, types in _TYPES.items()},
    **{name: taking(OPERATORS[name], "bool") for name in CONNECTIVES},
    "SELECT_V2": taking(OPERATORS["SELECT_V2"], f"{_NUMBERS} int16 bool"),
}

TFLITE_2_14 = {name: broadcasting_up_to(5 if name == "SELECT_V2" else 4, entry) for name, entry in LITERT.items()}
