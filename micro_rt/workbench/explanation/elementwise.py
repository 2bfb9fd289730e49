"""Kernels that read one element of each input: arithmetic and conversions."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from micro_kernels.primitives.broadcasting import aligned
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import round_half_away, rounding_divide_by_pot, wrap
from micro_rt.workbench.explanation.scaling import note_clamp, note_multiplier, note_output_stage, signed
from micro_rt.workbench.explanation.sheet import Explanation, bracketed, fractions, index_in, number, positions_of

Operation = Callable[[Any, Any], Any]


def rescaled_pair(operation: Operation, how: str, sheet: Explanation) -> None:
    """ADD, SUB and SQUARED_DIFFERENCE, which first bring both inputs to one scale."""
    rescaled = []
    for position, (name, stage) in enumerate((("a", sheet.params.input1), ("b", sheet.params.input2))):
        exact = (_note_input(sheet, position, name) + stage.offset) << stage.left_shift
        formula = f"({name} {signed(stage.offset)}) * 2**{stage.left_shift}"
        widened = sheet.note(f"{name} widened", wrap(exact), formula, Fraction(exact))
        rescaled.append(note_multiplier(sheet, stage.multiplier, widened, f"{name} "))
    note_output_stage(sheet, f"{how}, both rescaled", operation(*rescaled))


def shifted_pair(operation: Operation, how: str, sheet: Explanation) -> None:
    shifted = []
    for position, (name, shift) in enumerate(
        (("a", sheet.params.input1_right_shift), ("b", sheet.params.input2_right_shift))
    ):
        code, rule = _note_input(sheet, position, name), f"/ 2**{shift}, ties away from 0"
        result = rounding_divide_by_pot(code, shift)
        shifted.append(sheet.note(f"{name} right shift", result, rule, Fraction(code, 2**shift)))
    note_clamp(sheet, sheet.params.clamp, sheet.note("result", operation(*shifted), f"{how}, both shifted"))


def quantized_multiply(sheet: Explanation) -> None:
    a, b = _note_input(sheet, 0, "a"), _note_input(sheet, 1, "b")
    how = f"(a {signed(sheet.params.input1_offset)}) * (b {signed(sheet.params.input2_offset)})"
    note_output_stage(sheet, how, (a + sheet.params.input1_offset) * (b + sheet.params.input2_offset))


def plain_pair(operation: Operation, how: str, sheet: Explanation) -> None:
    """One operation on floats, or on integers without quantization."""
    a, b = _note_input(sheet, 0, "a"), _note_input(sheet, 1, "b")
    values, arrays = fractions(a, b), (np.full(1, each, sheet.output.dtype) for each in (a, b))
    result = sheet.note("result", operation(*arrays), how, operation(*values) if values else None)
    if sheet.params.clamp:
        note_clamp(sheet, sheet.params.clamp, result)


def requantize(sheet: Explanation) -> None:
    x = sheet.note("x", sheet.operand(0).flat[sheet.flat_index])
    note_output_stage(sheet, f"x {signed(sheet.params.input_offset)}", x + sheet.params.input_offset)


def quantize(sheet: Explanation) -> None:
    x, scale, zero_point = _note_conversion(sheet)
    values = fractions(x, scale)
    quotient = sheet.note(
        "quotient", x / scale, "x / scale in float32", values[0] / values[1] if values and scale else None
    )
    steps, exact = sheet.call.cpu.to_int(round_half_away(quotient), np.int32), fractions(quotient)
    steps = sheet.note("round", steps, "ties away from 0, then the cast to int32", exact[0] if exact else None)
    shifted = sheet.note("zero point", wrap(steps + zero_point), signed(zero_point), Fraction(steps + zero_point))
    note_clamp(sheet, Clamp.spanning(sheet.output.dtype), shifted)


def dequantize(sheet: Explanation) -> None:
    x, scale, zero_point = _note_conversion(sheet)
    steps = sheet.note("zero point", wrap(x - zero_point), signed(-zero_point))
    values = fractions(scale)
    sheet.note("product", np.float32(steps * np.float64(scale)), "* scale", steps * values[0] if values else None)


def _note_conversion(sheet: Explanation) -> tuple[Any, np.float32, int]:
    x = sheet.operand(0)
    scale, zero_point = (
        np.broadcast_to(each, x.shape).flat[sheet.flat_index] for each in (sheet.params.scale, sheet.params.zero_point)
    )
    return sheet.note("x", x.flat[sheet.flat_index]), sheet.note("scale", np.float32(scale)), number(zero_point)


def _note_input(sheet: Explanation, position: int, name: str) -> Any:
    array = sheet.operand(position)
    (positions,) = aligned(sheet.output, positions_of(array))
    flat = np.broadcast_to(positions, sheet.output.shape).flat[sheet.flat_index]
    return sheet.note(name, array.flat[flat], f"input {position} at {bracketed(index_in(array.shape[1:], flat))}")
