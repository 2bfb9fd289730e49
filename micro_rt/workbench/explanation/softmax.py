"""The stages of a softmax: those of the whole row as terms, and those of one element one by one."""

from fractions import Fraction
from typing import Any

import numpy as np

from micro_kernels.operators.fixed_point_softmax import FixedPointSoftmaxParams
from micro_kernels.operators.table_softmax import TableSoftmaxParams
from micro_kernels.primitives.fixed_point import round_half_away
from micro_rt.operators.softmax import softmax_stages
from micro_rt.workbench.explanation.stages import Explanation, fractions, index_in, number

_FIXED_POINT = {
    "distances": ("distance", "maximum - x"),
    "exponents": ("exponent", "-distance * beta * scale, Q5.26"),
    "exponentials": ("exponential", "Q0.31; 0 where -distance is below diff_min"),
    "total": ("total", "of the row's exponentials, each rounded to Q12.19"),
    "reciprocal": ("reciprocal", "Q0.31, of the total brought into [1, 2)"),
    "products": ("product", "exponential * reciprocal / 2**31, ties upward"),
    "right_shift": ("right shift", "undoes the scaling of the total, and leaves the output's bits"),
    "output": ("output", "product / 2**(right shift), ties upward, + the lowest code, clamped"),
}
_TABLE = {
    "differences": ("difference", "x - maximum"),
    "exponents": ("exponent", "difference * beta * scale, as a code of which 32767 is 0"),
    "exponentials": ("exponential", "Q0.15, interpolated from a table"),
    "total": ("total", "of the row's exponentials"),
    "normalised_total": ("normalised total", "brought into [1, 2), as a code of which -32768 is 1"),
    "reciprocal": ("reciprocal", "Q0.15, interpolated from a table"),
    "right_shift": ("right shift", "undoes the scaling of the total"),
    "output": ("output", "exponential * reciprocal / 2**(right shift), ties upward, in 16 bits"),
}
_FLOAT = {
    "dequantized": ("dequantized", "(x - zero point) * scale"),
    "exponents": ("exponent", "the distance below the maximum, times -beta"),
    "exponentials": ("exponential", "from the target's C library"),
    "total": ("total", "of the row's exponentials, in order"),
    "probabilities": ("probability", "exponential / total"),
    "unrounded": ("steps", "probability / output scale"),
    "output": ("output", "+ zero point, cast to int32, clamped"),
}


def softmax(calc: Explanation) -> None:
    shape, is_float = calc.output.shape[1:], calc.output.dtype.kind == "f"
    length = shape[-1] if shape else 1
    row, column = divmod(calc.flat_index, length)
    x = calc.operand(0).reshape(-1, length)[row : row + 1]
    stages = {name: values.reshape(-1) for name, values in softmax_stages(calc.call, x).items()}
    names = {FixedPointSoftmaxParams: _FIXED_POINT, TableSoftmaxParams: _TABLE}.get(type(calc.params), _FLOAT)
    names = {"maximum": ("maximum", "of the row"), **names}
    if is_float:
        names["output"] = ("output", "exponential / total")

    calc.columns = ("x at", "x", "exponent", "exponential", "output")
    cells = zip(x[0], stages["exponents"], stages["exponentials"], stages["output"], strict=True)
    calc.terms = [(index_in(shape, row * length + at), *map(number, each)) for at, each in enumerate(cells)]

    own = {name: number(values[column % len(values)]) for name, values in stages.items()}
    calc.note("x", x[0, column])
    for stage, value in own.items():
        name, how = names[stage]
        calc.note(name, value, how, _exact(calc, stage, own))
        if stage == "unrounded" and (exact := fractions(value)):
            calc.note("round", int(round_half_away(value)), "ties away from 0", exact[0])


def _exact(calc: Explanation, stage: str, own: dict[str, Any]) -> Fraction | None:
    """What a stage rounds, where that is one operation on the stages before it. A clamped output has none."""
    exact = None
    if stage == "products":
        return Fraction(own["exponentials"] * own["reciprocal"], 2**31)
    if stage == "probabilities" or (stage == "output" and calc.output.dtype.kind == "f"):
        values = fractions(own["exponentials"], own["total"])
        return values[0] / values[1] if values and values[1] else None
    if stage == "output" and "products" in own:
        exact = Fraction(own["products"], 2 ** own["right_shift"]) + np.iinfo(calc.output.dtype).min
    elif stage == "output" and "reciprocal" in own:
        exact = Fraction(own["exponentials"] * own["reciprocal"], 2 ** own["right_shift"])
    return exact if exact is not None and abs(exact - own["output"]) <= Fraction(1, 2) else None
