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
from micro_rt.workbench.explanation.sheet import Explanation, Index, fractions, index_in, number, positions_of
from micro_rt.workbench.explanation.taps import Pairs, window_pixels

_PRODUCT_COLUMNS = ("x at", "x", "w at", "w")


def weighted_sum(pairs: Callable[[Explanation], Pairs], sheet: Explanation) -> None:
    """Any kernel that sums products, and perhaps adds a bias."""
    factors = [(*_element(sheet, 0, first), *_element(sheet, 1, second)) for first, second in pairs(sheet)]
    biases = sheet.inputs[2] if len(sheet.inputs) > 2 else None
    bias = None if biases is None else number(biases.flat[sheet.index[-1]])
    (_float_products if sheet.output.dtype.kind == "f" else _integer_products)(sheet, factors, bias)


def _integer_products(sheet: Explanation, factors: list[tuple[Any, ...]], bias: int | None) -> None:
    x_offset, w_offset = (offset or 0 for offset in LayerDescription(sheet.call).offsets)
    sheet.columns, total = (*_PRODUCT_COLUMNS, "product", "sum"), 0
    for x_at, x, w_at, w in factors:
        total += (product := (x + x_offset) * (w + w_offset))
        sheet.terms.append((x_at, x, w_at, w, product, total))
    x_text, w_text = (f"({name} {signed(by)})" if by else name for name, by in (("x", x_offset), ("w", w_offset)))
    sheet.note("sum", total, f"of {x_text} * {w_text} over {_terms(sheet)}")
    if bias is not None:
        sheet.note("bias", bias)
    note_output_stage(sheet, "the sum" if bias is None else "sum + bias", total + (bias or 0))


def _float_products(sheet: Explanation, factors: list[tuple[Any, ...]], bias: np.float32 | None) -> None:
    sheet.columns, total, cpu = (*_PRODUCT_COLUMNS, "sum"), np.float32(0), sheet.call.cpu
    for x_at, x, w_at, w in factors:
        total = number(cpu.multiply_add(x, w, total))
        sheet.terms.append((x_at, x, w_at, w, total))
    values = fractions(*(each for _, x, _, w in factors for each in (x, w)))
    exact = sum(map(Fraction.__mul__, values[::2], values[1::2]), Fraction()) if values else None
    fused = "fused: one rounding a term" if cpu.contracts else "not fused: two roundings a term"
    sheet.note("sum", total, f"of x * w over {_terms(sheet)} in this order, {fused}", exact)
    if bias is not None:
        sheet.note("bias", bias)
        values = fractions(total, bias)
        total = sheet.note("with bias", total + bias, "sum + bias", values[0] + values[1] if values else None)
    elif isinstance(sheet.params, FloatWeightedParams) and total == 0 and np.signbit(total):
        total = sheet.note("with bias", total + np.float32(0), "a missing bias is added as +0")
    if clamp := LayerDescription(sheet.call).clamp:
        note_clamp(sheet, clamp, total)


def average_pool(sheet: Explanation) -> None:
    total = _note_sum(sheet, _under_window(sheet))
    if sheet.output.dtype.kind == "f":
        average = _note_float_average(sheet, total)
    else:
        count = len(sheet.terms)
        how = f"/ {count}, ties away from 0"
        average = sheet.note("average", divide_half_away(wrap(total), count), how, Fraction(total, count))
    note_clamp(sheet, sheet.params.clamp, average)


def max_pool(sheet: Explanation) -> None:
    dtype = sheet.output.dtype
    sheet.columns, largest = ("x at", "x", "largest"), number(np.asarray(Clamp.spanning(dtype).low, dtype))
    for flat in _under_window(sheet):
        at, x = _element(sheet, 0, flat)
        largest = max(largest, x)
        sheet.terms.append((at, x, largest))
    note_clamp(sheet, sheet.params.clamp, sheet.note("largest", largest, f"of {_terms(sheet)}"))


def l2_pool(sheet: Explanation) -> None:
    sheet.columns, total, cpu = ("x at", "x", "sum"), np.float32(0), sheet.call.cpu
    for flat in _under_window(sheet):
        at, x = _element(sheet, 0, flat)
        total = number(cpu.multiply_add(x, x, total))
        sheet.terms.append((at, x, total))
    sheet.note("sum", total, f"of x * x over {_terms(sheet)} in this order, {'' if cpu.contracts else 'not '}fused")
    note_clamp(
        sheet, sheet.params.clamp, sheet.note("root", cpu.libm.sqrtf(_note_float_average(sheet, total)), "sqrtf")
    )


def quantized_sum(sheet: Explanation) -> None:
    """The multiplier of a MEAN includes the division."""
    total = _note_sum(sheet, _along_axes(sheet))
    count, offset = len(sheet.terms), sheet.params.input_offset
    note_output_stage(sheet, f"sum {signed(offset)} * {count}", total + count * offset)


def float_mean(sheet: Explanation) -> None:
    if sheet.output.dtype.kind == "f":
        _note_float_average(sheet, _note_sum(sheet, _along_axes(sheet)))


def _note_sum(sheet: Explanation, flats: Iterable[int]) -> Any:
    sheet.columns, total = ("x at", "x", "sum"), number(sheet.output.dtype.type(0))
    for flat in flats:
        at, x = _element(sheet, 0, flat)
        total += x
        sheet.terms.append((at, x, total))
    if sheet.output.dtype.kind != "f":
        return sheet.note("sum", total, f"of {_terms(sheet)}")
    values = fractions(*(number(term[1]) for term in sheet.terms))
    return sheet.note("sum", total, f"of {_terms(sheet)} in this order", sum(values, Fraction()) if values else None)


def _note_float_average(sheet: Explanation, total: np.float32) -> Any:
    count, values = len(sheet.terms), fractions(total)
    return sheet.note("average", total / np.float32(count), f"/ {count}", values[0] / count if values else None)


def _under_window(sheet: Explanation) -> list[int]:
    pixels = window_pixels(sheet.params.window, positions_of(sheet.operand(0)), sheet.output.shape, (0, *sheet.index))
    return [pixel[sheet.index[-1]] for _, pixel in pixels]


def _along_axes(sheet: Explanation) -> list[int]:
    return list(reduction_terms(positions_of(sheet.operand(0)), sheet.params.axes)[sheet.flat_index])


def _element(sheet: Explanation, position: int, flat: int) -> tuple[Index, Any]:
    tensor, value = sheet.call.operands[position].tensor, sheet.operand(position).flat[flat]
    assert tensor is not None
    return index_in(tensor.shape, flat), value if isinstance(value, np.floating) else int(value)


def _terms(sheet: Explanation) -> str:
    return counted(len(sheet.terms), "term")
