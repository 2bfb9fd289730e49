"""Random binary arithmetic, comparisons, logic and conversions."""

from functools import partial

import numpy as np

from micro_rt.model.builder import build, constant, layer, tensor
from tests.support.random_models import QUANTIZED, Case

NUMBERS = ("int8", "int8", "int8", "float32", "float32", "int16", "int16", "int32", "int64", "uint8")
FUSED = ("ADD", "SUB", "MUL", "DIV")


def broadcast_shapes(dice, count=2):
    """The shapes of so many inputs, and the shape that they broadcast to."""
    full = dice.shape(0, 6, largest=3) if dice.rarely() else dice.shape(1, 4, largest=6)
    shapes = [
        full if dice.flip() else tuple(dice.pick(size, size, 1) for size in full)[dice.integer(0, len(full)) :]
        for _ in range(count)
    ]
    return *shapes, np.broadcast_shapes(*shapes)


def operand(dice, type_name, shape):
    blank = dice.tensor(type_name, shape)
    return tensor(type_name, shape, blank.scale, 3) if type_name == "int16" and dice.rarely() else blank


def result_of(name, dice, a, b, shape):
    """Mostly with a scale that the results fill. A power of two away from the inputs' scales, it makes near-ties."""
    if a.type not in QUANTIZED or dice.rarely():
        return dice.tensor(a.type, shape)
    codes, larger = np.float32(np.iinfo(a.dtype).max + 1), max(a.scale, b.scale)
    scale = {
        "MUL": a.scale * b.scale * codes,
        "PRELU": a.scale * b.scale * 32,
        "DIV": a.scale / b.scale / 16,
        "SQUARED_DIFFERENCE": larger * larger * codes,
    }.get(name, larger)
    factor = dice.pick(1, 2, 0.25, dice.rng.uniform(0.5, 3))
    return tensor(a.type, shape, scale * factor, dice.zero_point(a.type))


def without_zeros(dice, model):
    """Vectors in which no element of the last input is zero, as a code or as a number."""
    vectors, divisor = dice.vectors(model), model.inputs[-1]
    vectors[-1][np.isin(vectors[-1], (0, divisor.zero_point))] = 2 if divisor.zero_point == 1 else 1
    return Case(model, vectors)


def binary(name, dice):
    first, second, shape = broadcast_shapes(dice)
    a = operand(dice, dice.pick(*NUMBERS), first)
    b = operand(dice, "int8" if (name, a.type) == ("PRELU", "int16") else a.type, second)
    y = result_of(name, dice, a, b, shape)
    options = {"fused_activation_function": dice.activation()} if name in FUSED else {}
    if name in ("ADD", "SUB"):
        options["pot_scale_int16"] = dice.flip()
    model = build(layer(name, [a, dice.filled(b) if dice.rarely() else b], y, **options))
    return without_zeros(dice, model) if name.endswith(("DIV", "MOD")) and not dice.rarely() else model


def add_n(dice):
    x = dice.tensor(dice.pick(*NUMBERS), dice.shape(0, 5, largest=4))
    terms = [dice.like(x) for _ in range(dice.integer(1, 5))]
    if dice.rarely():
        terms.append(dice.tensor(x.type, x.shape[dice.integer(0, 1) :]))
    return build(layer("ADD_N", terms, result_of("ADD_N", dice, x, x, x.shape)))


def comparison(name, dice):
    """Half of the time all values come from a few, so that many are equal."""
    first, second, shape = broadcast_shapes(dice)
    a = dice.tensor("bool" if name.startswith("LOGICAL") else dice.pick(*NUMBERS, "bool"), first)
    b = dice.like(a, second) if dice.flip() else dice.tensor(a.type, second)
    model = build(layer(name, [a, b], tensor("bool", shape)))
    if dice.flip():
        return model
    few = dice.values(a.type, (3,))
    return Case(model, [dice.rng.choice(few, each.shape) for each in dice.vectors(model)])


def logical_not(dice):
    x = dice.tensor("int8" if dice.rarely() else "bool", dice.shape(0, 5))
    return build(layer("LOGICAL_NOT", [x], dice.like(x)))


def select(dice):
    mask, first, second, shape = broadcast_shapes(dice, 3)
    x = dice.tensor(dice.pick(*NUMBERS, "bool"), first)
    return build(layer("SELECT_V2", [tensor("bool", mask), x, dice.like(x, second)], dice.like(x, shape)))


def codes(dice, type_name, shape):
    """Quantized unless it is float, and rarely with a scale for each channel."""
    if type_name.startswith("float"):
        return tensor(type_name, shape)
    if type_name == "int8" and shape and dice.rarely():
        axis = dice.integer(0, len(shape) - 1)
        return tensor(type_name, shape, dice.rng.uniform(0.01, 0.1, shape[axis]), axis=axis)
    return tensor(type_name, shape, dice.scale(type_name), 3 if dice.rarely() else dice.zero_point(type_name))


def quantize(dice):
    shape = dice.shape(0, 5)
    x = codes(dice, dice.pick("float32", "float32", "float32", "int8", "int16", "int32", "uint8"), shape)
    return build(layer("QUANTIZE", [x], codes(dice, dice.pick("int8", "int8", "int16", "int32", "uint8"), shape)))


def dequantize(dice):
    x = codes(dice, dice.pick("int8", "int8", "int16", "uint8", "float16"), dice.shape(0, 5))
    y = tensor("float32", x.shape)
    if dice.flip():
        return build(layer("DEQUANTIZE", [x], y))
    weights = constant(x.type, dice.values(x.type, x.shape)) if x.type == "float16" else dice.filled(x)
    return build(layer("DEQUANTIZE", [weights], y), layer("MUL", [dice.like(y), y], dice.like(y)))


def cast(dice):
    types, shape = (
        ("float32", "float32", "int8", "int16", "int32", "uint32", "int64", "uint8", "bool"),
        dice.shape(0, 4),
    )
    model = build(layer("CAST", [tensor(dice.pick(*types), shape)], tensor(dice.pick(*types), shape)))
    [x] = dice.vectors(model)
    if x.dtype.kind == "f":
        x[0] *= 2.0 ** dice.integer(0, 64)
    return Case(model, [x])


BINARY = (*FUSED, "SQUARED_DIFFERENCE", "MAXIMUM", "MINIMUM", "FLOOR_DIV", "FLOOR_MOD", "PRELU")
BOOLEAN = ("EQUAL", "NOT_EQUAL", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "LOGICAL_AND", "LOGICAL_OR")

RECIPES = {
    **{name: partial(binary, name) for name in BINARY},
    **{name: partial(comparison, name) for name in BOOLEAN},
    "ADD_N": add_n,
    "LOGICAL_NOT": logical_not,
    "SELECT_V2": select,
    "QUANTIZE": quantize,
    "DEQUANTIZE": dequantize,
    "CAST": cast,
}
