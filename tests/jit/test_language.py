"""A `Value` in place of an array: it does what NumPy does, or refuses."""

import numpy as np
import pytest

from micro_rt.jit import compiler, segment
from micro_rt.jit.language import LANES, Code, trace
from micro_rt.jit.lowered import Routine
from micro_rt.jit.processor import Processor
from tests.support.bits import assert_same_bits

TYPES = np.int8, np.uint32, np.int64
ENDS = np.array([0, 1, -1, 2, 127, -128, 255, 2**15, 2**31 - 1, -(2**31), 2**32 - 1, 2**32, 2**62, -(2**63), 7, -7])
EXPRESSIONS = [
    lambda a, b, c: 5 - a * 3,
    lambda a, b, c: np.asarray(100) * a - b,
    lambda a, b, c: c - ((a < 0) & np.True_) + (b == 255),
    lambda a, b, c: (1 << (c & 63)) >> (b & 7),
    lambda a, b, c: np.minimum(b, 2**31) + np.maximum(a, 0) + np.maximum(b, a),
    lambda a, b, c: np.clip(c, -(2**15), 2**15 - 1).astype(np.uint8),
    lambda a, b, c: (b >> 1 | b << 31).astype(np.float64).view(np.int64),
]


def write_expressions(code):
    arguments = [code.table(f"x{i}", dtype).view(dtype, LANES)[0] for i, dtype in enumerate(TYPES)]
    for i, expression in enumerate(EXPRESSIONS):
        result = trace(expression, *arguments)
        code.table(f"y{i}", result.dtype).view(result.dtype, LANES)[0] = result


def test_values_and_types_are_those_of_numpy():
    arguments = [ENDS.astype(dtype) for dtype in TYPES]
    expected = [expression(*arguments) for expression in EXPRESSIONS]
    room = [np.zeros(LANES * 8, np.uint8) for _ in expected]
    tables = {f"{name}{i}": each for name, some in (("x", arguments), ("y", room)) for i, each in enumerate(some)}
    assert compiler.is_available()
    linked = segment.link([segment.Launch(Routine(write_expressions), tables)])
    linked.bound(np.zeros(1), np.zeros(1))(1)
    assert_same_bits([got.view(each.dtype)[:LANES] for got, each in zip(room, expected, strict=True)], expected)


@pytest.mark.parametrize(
    "expression",
    [bool, abs, np.asarray, np.any, np.sign, np.sum, lambda x: x != 0, lambda x: x / 2, lambda x: np.minimum(x, 0.5)],
)
def test_anything_else_is_refused(expression):
    with pytest.raises(TypeError):
        trace(expression, Code(Processor("")).number("x"))
