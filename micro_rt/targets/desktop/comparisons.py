"""Comparisons, logic and selection on the desktop."""

from dataclasses import replace

from micro_rt.operators.comparisons import CONNECTIVES
from micro_rt.targets.checks import when
from micro_rt.targets.desktop.broadcasting import broadcasting_up_to, has_scales, taking
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.comparisons import OPERATORS

_NUMBERS = "float32 int8 uint8 int32 int64"


def _comparison(name: str, more_types: str = "") -> Support:
    return taking(OPERATORS[name], f"{_NUMBERS} {more_types}".strip()).tuned(unchecked=True)


def _rescaling_int16(entry: Support) -> Support:
    return replace(entry, checks=(*entry.checks, when("int16", has_scales))).tuned(rescales_int16=True)


LITERT = {
    **{name: _rescaling_int16(_comparison(name, "int16 bool")) for name in ("EQUAL", "NOT_EQUAL")},
    **{name: _comparison(name, "int16") for name in ("GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL")},
    **{name: taking(OPERATORS[name], "bool") for name in CONNECTIVES},
    "SELECT_V2": taking(OPERATORS["SELECT_V2"], f"{_NUMBERS} int16 bool"),
}

_OLDER = {
    "EQUAL": _comparison("EQUAL", "int16 bool"),
    "NOT_EQUAL": _comparison("NOT_EQUAL", "bool"),
    **{name: _comparison(name) for name in ("GREATER", "LESS_EQUAL")},
}

TFLITE_2_14 = {
    name: broadcasting_up_to(5 if name == "SELECT_V2" else 4, entry) for name, entry in (LITERT | _OLDER).items()
}
