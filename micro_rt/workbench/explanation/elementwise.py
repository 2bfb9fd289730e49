"""Kernels that read one element of each input: arithmetic and conversions."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from micro_kernels.primitives.broadcasting import aligned
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.fixed_point import round_half_away, rounding_divide_by_pot, wrap
from micro_rt.workbench.explanation.scaling import note_clamp, note_multiplier, note_output_stage, signed
from micro_rt.workbench.explanation.stages import Explanation, bracketed, fractions, index_in, number, positions_of

Operation = Callable[[Any, Any], Any]


def rescaled_pair(operation: Operation, how: str, calc: Explanation) -> None:
    """ADD, SUB and SQUARED_DIFFERENCE, which first bring both inputs to one scale."""
    rescaled = []
    for position, (name, stage) in enumerate((("a", calc.params.input1), ("b", calc.params.input2))):
        exact = (_note_input(calc, position, name) + stage.offset) << stage.left_shift
        formula = f"({name} {signed(stage.offset)}) * 2**{stage.left_shift}"
        widened = calc.note(f"{name} widened", wrap(exact), formula, Fraction(exact))
        rescaled.append(note_multiplier(calc, stage.multiplier, widened, f"{name} "))
    note_output_stage(calc, f"{how}, both rescaled", operation(*rescaled))


def shifted_pair(operation: Operation, how: str, calc: Explanation) -> None:
    shifted = []
    for position, (name, shift) in enumerate(
        (("a", calc.params.input1_right_shift), ("b", calc.params.input2_right_shift))
    ):
        code, rule = _note_input(calc, position, name), f"/ 2**{shift}, ties away from 0"
        result = rounding_divide_by_pot(code, shift)
        shifted.append(calc.note(f"{name} right shift", result, rule, Fraction(code, 2**shift)))
    note_clamp(calc, calc.params.clamp, calc.note("result", operation(*shifted), f"{how}, both shifted"))


def quantized_multiply(calc: Explanation) -> None:
    a, b = _note_input(calc, 0, "a"), _note_input(calc, 1, "b")
    how = f"(a {signed(calc.params.input1_offset)}) * (b {signed(calc.params.input2_offset)})"
    note_output_stage(calc, how, (a + calc.params.input1_offset) * (b + calc.params.input2_offset))


def plain_pair(operation: Operation, how: str, calc: Explanation) -> None:
    """One operation on floats, or on integers without quantization."""
    a, b = _note_input(calc, 0, "a"), _note_input(calc, 1, "b")
    values, arrays = fractions(a, b), (np.full(1, each, calc.output.dtype) for each in (a, b))
    result = calc.note("result", operation(*arrays), how, operation(*values) if values else None)
    if calc.params.clamp:
        note_clamp(calc, calc.params.clamp, result)


def requantize(calc: Explanation) -> None:
    x = calc.note("x", calc.operand(0).flat[calc.flat_index])
    note_output_stage(calc, f"x {signed(calc.params.input_offset)}", x + calc.params.input_offset)


def quantize(calc: Explanation) -> None:
    x, scale, zero_point = _note_conversion(calc)
    values = fractions(x, scale)
    quotient = calc.note(
        "quotient", x / scale, "x / scale in float32", values[0] / values[1] if values and scale else None
    )
    steps, exact = calc.call.cpu.to_int(round_half_away(quotient), np.int32), fractions(quotient)
    steps = calc.note("round", steps, "ties away from 0, then the cast to int32", exact[0] if exact else None)
    shifted = calc.note("zero point", wrap(steps + zero_point), signed(zero_point), Fraction(steps + zero_point))
    note_clamp(calc, Clamp.spanning(calc.output.dtype), shifted)


def dequantize(calc: Explanation) -> None:
    x, scale, zero_point = _note_conversion(calc)
    steps = calc.note("zero point", wrap(x - zero_point), signed(-zero_point))
    values = fractions(scale)
    calc.note("product", np.float32(steps * np.float64(scale)), "* scale", steps * values[0] if values else None)


def _note_conversion(calc: Explanation) -> tuple[Any, np.float32, int]:
    x = calc.operand(0)
    scale, zero_point = (
        np.broadcast_to(each, x.shape).flat[calc.flat_index] for each in (calc.params.scale, calc.params.zero_point)
    )
    return (calc.note("x", x.flat[calc.flat_index]), calc.note("scale", np.float32(scale)), number(zero_point))


def _note_input(calc: Explanation, position: int, name: str) -> Any:
    array = calc.operand(position)
    (positions,) = aligned(calc.output, positions_of(array))
    flat = np.broadcast_to(positions, calc.output.shape).flat[calc.flat_index]
    return calc.note(name, array.flat[flat], f"input {position} at {bracketed(index_in(array.shape[1:], flat))}")
