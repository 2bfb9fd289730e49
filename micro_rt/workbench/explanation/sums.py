"""Kernels that fold many terms into one: weighted layers, matrix products, pools, MEAN and SUM."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from micro_kernels.operators.reducers import reduction_terms
from micro_kernels.operators.weighted import FloatWeightedParams
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import divide_half_away, wrap
from micro_rt.files.text import counted
from micro_rt.operators.description import LayerDescription
from micro_rt.workbench.explanation.scaling import note_clamp, note_output_stage, signed
from micro_rt.workbench.explanation.stages import Explanation, Index, fractions, index_in, number, positions_of
from micro_rt.workbench.explanation.taps import Pairs, window_pixels

_PRODUCT_COLUMNS = ("x at", "x", "w at", "w")


def weighted_sum(pairs: Callable[[Explanation], Pairs], calc: Explanation) -> None:
    """Any kernel that sums products, and perhaps adds a bias."""
    factors = [(*_element(calc, 0, first), *_element(calc, 1, second)) for first, second in pairs(calc)]
    biases = calc.inputs[2] if len(calc.inputs) > 2 else None
    bias = None if biases is None else number(biases.flat[calc.index[-1]])
    (_float_products if calc.output.dtype.kind == "f" else _integer_products)(calc, factors, bias)


def _integer_products(calc: Explanation, factors: list[tuple[Any, ...]], bias: int | None) -> None:
    x_offset, w_offset = (offset or 0 for offset in LayerDescription(calc.call).offsets)
    calc.columns, total = (*_PRODUCT_COLUMNS, "product", "sum"), 0
    for x_at, x, w_at, w in factors:
        total += (product := (x + x_offset) * (w + w_offset))
        calc.terms.append((x_at, x, w_at, w, product, total))
    x_text, w_text = (f"({name} {signed(by)})" if by else name for name, by in (("x", x_offset), ("w", w_offset)))
    calc.note("sum", total, f"of {x_text} * {w_text} over {_terms(calc)}")
    if bias is not None:
        calc.note("bias", bias)
    note_output_stage(calc, "the sum" if bias is None else "sum + bias", total + (bias or 0))


def _float_products(calc: Explanation, factors: list[tuple[Any, ...]], bias: np.float32 | None) -> None:
    calc.columns, total, cpu = (*_PRODUCT_COLUMNS, "sum"), np.float32(0), calc.call.cpu
    for x_at, x, w_at, w in factors:
        total = number(cpu.multiply_add(x, w, total))
        calc.terms.append((x_at, x, w_at, w, total))
    values = fractions(*(each for _, x, _, w in factors for each in (x, w)))
    exact = sum(map(Fraction.__mul__, values[::2], values[1::2]), Fraction()) if values else None
    fused = "fused: one rounding a term" if cpu.contracts else "not fused: two roundings a term"
    calc.note("sum", total, f"of x * w over {_terms(calc)} in this order, {fused}", exact)
    if bias is not None:
        calc.note("bias", bias)
        values = fractions(total, bias)
        total = calc.note("with bias", total + bias, "sum + bias", values[0] + values[1] if values else None)
    elif isinstance(calc.params, FloatWeightedParams) and total == 0 and np.signbit(total):
        total = calc.note("with bias", total + np.float32(0), "a missing bias is added as +0")
    if clamp := LayerDescription(calc.call).clamp:
        note_clamp(calc, clamp, total)


def average_pool(calc: Explanation) -> None:
    total = _note_sum(calc, _under_window(calc))
    if calc.output.dtype.kind == "f":
        average = _note_float_average(calc, total)
    else:
        count = len(calc.terms)
        how = f"/ {count}, ties away from 0"
        average = calc.note("average", divide_half_away(wrap(total), count), how, Fraction(total, count))
    note_clamp(calc, calc.params.clamp, average)


def max_pool(calc: Explanation) -> None:
    dtype = calc.output.dtype
    calc.columns, largest = ("x at", "x", "largest"), number(np.asarray(Clamp.spanning(dtype).low, dtype))
    for flat in _under_window(calc):
        at, x = _element(calc, 0, flat)
        largest = max(largest, x)
        calc.terms.append((at, x, largest))
    note_clamp(calc, calc.params.clamp, calc.note("largest", largest, f"of {_terms(calc)}"))


def l2_pool(calc: Explanation) -> None:
    calc.columns, total, cpu = ("x at", "x", "sum"), np.float32(0), calc.call.cpu
    for flat in _under_window(calc):
        at, x = _element(calc, 0, flat)
        total = number(cpu.multiply_add(x, x, total))
        calc.terms.append((at, x, total))
    calc.note("sum", total, f"of x * x over {_terms(calc)} in this order, {'' if cpu.contracts else 'not '}fused")
    note_clamp(calc, calc.params.clamp, calc.note("root", cpu.libm.sqrtf(_note_float_average(calc, total)), "sqrtf"))


def quantized_sum(calc: Explanation) -> None:
    """The multiplier of a MEAN includes the division."""
    total = _note_sum(calc, _along_axes(calc))
    count, offset = len(calc.terms), calc.params.input_offset
    note_output_stage(calc, f"sum {signed(offset)} * {count}", total + count * offset)


def float_mean(calc: Explanation) -> None:
    if calc.output.dtype.kind == "f":
        _note_float_average(calc, _note_sum(calc, _along_axes(calc)))


def _note_sum(calc: Explanation, flats: Iterable[int]) -> Any:
    calc.columns, total = ("x at", "x", "sum"), number(calc.output.dtype.type(0))
    for flat in flats:
        at, x = _element(calc, 0, flat)
        total += x
        calc.terms.append((at, x, total))
    if calc.output.dtype.kind != "f":
        return calc.note("sum", total, f"of {_terms(calc)}")
    values = fractions(*(number(term[1]) for term in calc.terms))
    return calc.note("sum", total, f"of {_terms(calc)} in this order", sum(values, Fraction()) if values else None)


def _note_float_average(calc: Explanation, total: np.float32) -> Any:
    count, values = len(calc.terms), fractions(total)
    return calc.note("average", total / np.float32(count), f"/ {count}", values[0] / count if values else None)


def _under_window(calc: Explanation) -> list[int]:
    pixels = window_pixels(calc.params.window, positions_of(calc.operand(0)), calc.output.shape, (0, *calc.index))
    return [pixel[calc.index[-1]] for _, pixel in pixels]


def _along_axes(calc: Explanation) -> list[int]:
    return list(reduction_terms(positions_of(calc.operand(0)), calc.params.axes)[calc.flat_index])


def _element(calc: Explanation, position: int, flat: int) -> tuple[Index, Any]:
    tensor, value = calc.call.operands[position].tensor, calc.operand(position).flat[flat]
    assert tensor is not None
    return index_in(tensor.shape, flat), value if isinstance(value, np.floating) else int(value)


def _terms(calc: Explanation) -> str:
    return counted(len(calc.terms), "term")
