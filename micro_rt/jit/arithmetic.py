"""ADD, SUB and MUL. An input that broadcasts is gathered to the output's shape first."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from micro_kernels.operators.arithmetic import ArithmeticParams
from micro_kernels.operators.quantized_arithmetic import AddParams, MulParams
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.broadcasting import aligned
from micro_kernels.primitives.rescale import InputStage
from micro_rt.jit import floats
from micro_rt.jit.lanes import Word, centre
from micro_rt.jit.language import Code, Value
from micro_rt.jit.lowered import LoweredCall, Routine, View, per_vector, require
from micro_rt.jit.scaling import FACTOR, EmitOutputStage, Scaling, factors_of, scale, stage_arguments
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call

Operation: TypeAlias = Callable[[Value, Value], Value]


def lower_float(operation: Operation, params: ArithmeticParams, call: Call) -> LoweredCall:
    inputs, (y,) = _views(call, Word.FLOAT), call.outputs
    return LoweredCall(
        Routine(combine_floats, (operation,)), inputs, {"words": y.size, "bounds": floats.bounds(params.clamp)}
    )


def lower_add(operation: Operation, params: AddParams, call: Call) -> LoweredCall:
    inputs, (y,) = _views(call, Word.PAIR), call.outputs
    first, first_arguments = _input_arguments("a", params.input1, inputs["a"].tensor)
    second, second_arguments = _input_arguments("b", params.input2, inputs["b"].tensor)
    scaling, stage = stage_arguments(params.output_stage, y)
    arguments = {"words": Word.PAIR.count(y.size), **first_arguments, **second_arguments, **stage}
    return LoweredCall(Routine(combine_codes, (operation, first, second, scaling)), inputs, arguments)


def lower_multiply(operation: Operation, params: MulParams, call: Call) -> LoweredCall:
    inputs, (y,) = _views(call, Word.PAIR), call.outputs
    scaling, arguments = stage_arguments(params.output_stage, y)
    for name, offset in (("a", params.input1_offset), ("b", params.input2_offset)):
        require(abs(offset) <= 2**16)
        arguments |= {f"{name}_offset": offset + centre(inputs[name].tensor), f"{name}_shift": 0}
    arguments["words"] = Word.PAIR.count(y.size)
    return LoweredCall(Routine(combine_codes, (operation, None, None, scaling)), inputs, arguments)


def _views(call: Call, word: Word) -> dict[str, View]:
    a, b, (y,) = per_vector(call, 0), per_vector(call, 1), call.outputs
    require(a.type == b.type == y.type and Word.of(y) is word)
    output = np.empty((1, *y.shape), np.int8)
    first, second = aligned(output, *(np.arange(x.size).reshape(1, *x.shape) for x in (a, b)))
    require(np.broadcast_shapes(first.shape, second.shape) == output.shape)
    return {
        name: View(x, elements=None if x.size == y.size else np.broadcast_to(indexes, output.shape))
        for name, x, indexes in (("a", a, first), ("b", b, second))
    }


def _input_arguments(name: str, stage: InputStage, x: Tensor) -> tuple[Scaling | None, dict[str, int | Array]]:
    """The input with the larger scale has the multiplier 1/2, which only takes one bit off the shift."""
    require(abs(stage.offset) <= 2**16 and 0 <= stage.left_shift < 32)
    scaling, factors = factors_of(stage.multiplier)
    limits, multiplier = np.iinfo(x.dtype), stage.multiplier
    cannot_wrap = max(abs(limits.min + stage.offset), abs(limits.max + stage.offset)) << stage.left_shift < 2**31
    is_half = scaling is Scaling.MERGED and multiplier.mantissa == 2**30 and multiplier.exponent == 0
    only_shifts = bool(is_half and cannot_wrap and stage.left_shift)
    return None if only_shifts else scaling, {
        f"{name}_offset": stage.offset + centre(x),
        f"{name}_shift": stage.left_shift - only_shifts,
        f"{name}_factor": factors,
    }


def combine_floats(code: Code, operation: Operation) -> None:
    a, b, y = (code.buffer(name, np.float32) for name in "aby")
    clamp = floats.EmitBounds(code)
    for i in code.loop(code.number("words")):
        y[i] = clamp(operation(a[i], b[i]))


def combine_codes(
    code: Code, operation: Operation, first: Scaling | None, second: Scaling | None, scaling: Scaling
) -> None:
    a, b = _EmitInputStage(code, "a", first), _EmitInputStage(code, "b", second)
    y, output_stage = code.buffer("y", np.int32), EmitOutputStage(code, scaling)
    for i in code.loop(code.number("words")):
        y[i] = output_stage.word(list(map(operation, a.values(i), b.values(i))))


class _EmitInputStage:
    """The code of an `InputStage`, or of one without a multiplier."""

    def __init__(self, code: Code, name: str, scaling: Scaling | None) -> None:
        self._words = code.buffer(name, np.int32)
        self._offset, self._shift = (code.number(f"{name}_{each}").to(np.int32) for each in ("offset", "shift"))
        self._multiplier = (scaling, code.table(f"{name}_factor", FACTOR)) if scaling else None

    def values(self, word: Value) -> Iterator[Value]:
        for each in Word.PAIR.split(self._words[word]):
            shifted = (each + self._offset) << self._shift
            yield scale(shifted, *self._multiplier) if self._multiplier else shifted
