"""Comparisons, logic and selection on the desktop."""

from dataclasses import replace

from micro_rt.operators.comparisons import LOGICAL_OPERATORS
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import undefined_unless
from micro_rt.targets.checks import when
from micro_rt.targets.desktop.common import broadcasting_up_to, has_scales, with_types
from micro_rt.targets.table import Support
from micro_rt.targets.tflm.comparisons import OPERATORS

_NUMBERS = "float32 int8 uint8 int32 int64"


def _scales_are_not_one(node: Node) -> None:
    """One routine quantizes multipliers below 1 and another those above, and neither accepts 0 or 1."""
    undefined_unless(
        {0, 1}.isdisjoint((node.input(0).scale, node.input(1).scale)),
        "the kernel aborts on an input scale of exactly 1, or none",
    )


def _comparison(name: str, more_types: str = "") -> Support:
    entry = with_types(OPERATORS[name], f"{_NUMBERS} {more_types}".strip())
    return replace(entry, run_checks=(*entry.run_checks, when("int8 uint8", _scales_are_not_one))).tuned(unchecked=True)


def _rescaling_int16(entry: Support) -> Support:
    return replace(entry, checks=(*entry.checks, when("int16", has_scales, _scales_are_not_one))).tuned(
        rescales_int16=True
    )


LITERT = {
    **{name: _rescaling_int16(_comparison(name, "int16 bool")) for name in ("EQUAL", "NOT_EQUAL")},
    **{name: _comparison(name, "int16") for name in ("GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL")},
    **{name: with_types(OPERATORS[name], "bool") for name in LOGICAL_OPERATORS},
    "SELECT_V2": with_types(OPERATORS["SELECT_V2"], f"{_NUMBERS} int16 bool"),
}

_OLDER = {
    "EQUAL": _comparison("EQUAL", "int16 bool"),
    "NOT_EQUAL": _comparison("NOT_EQUAL", "bool"),
    **{name: _comparison(name) for name in ("GREATER", "LESS_EQUAL")},
}

TFLITE_2_14 = {
    name: broadcasting_up_to(5 if name == "SELECT_V2" else 4, entry) for name, entry in (LITERT | _OLDER).items()
}
