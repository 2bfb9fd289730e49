"""Random operators of one input: unary maths, activations and normalizations."""

from functools import partial

import numpy as np

from micro_rt.model.builder import build, layer, tensor
from tests.differential.recipes.softmax import rows, with_a_flat_vector
from tests.support.random_models import Case

FLOAT_MOSTLY = (*["float32"] * 6, "int8", "int16", "int32")
EVERY_TYPE = ("int8", "int8", "float32", "int16", "uint8")

STANDARD_OUTPUT = {
    "LOGISTIC": {"int8": (1 / 256, -128), "uint8": (1 / 256, 0), "int16": (1 / 32768, 0)},
    "TANH": {"int8": (1 / 128, 0), "uint8": (1 / 128, 128), "int16": (1 / 32768, 0)},
    "L2_NORMALIZATION": {"int8": (1 / 128, 0), "uint8": (1 / 128, 128)},
    "LOG_SOFTMAX": {"int8": (1 / 16, 127), "uint8": (1 / 16, 255)},
}


def output_for(name, dice, x):
    standard = STANDARD_OUTPUT.get(name, {}).get(x.type)
    if standard and not dice.rarely():
        return tensor(x.type, x.shape, *standard)
    return dice.like(x) if dice.rarely() else dice.tensor(x.type, x.shape)


def elementwise(name, types, dice, **options):
    """Often there are enough elements to meet most 8-bit codes."""
    x = dice.tensor(dice.pick(*types), dice.pick((4, 64), dice.shape(0, 5, largest=4)))
    y = output_for(name, dice, x)
    if dice.rarely() and dice.flip():
        y = dice.pick(dice.like(y, (x.size,)), dice.tensor("int16", x.shape))
    return build(layer(name, [x], y, **options))


def leaky_relu(dice):
    alpha = dice.pick(0.2, 0.5, dice.rng.uniform(0, 1), 0.0, 1.0, 1.5, -0.25, dice.rng.uniform(-2, 0))
    return elementwise("LEAKY_RELU", EVERY_TYPE, dice, alpha=alpha)


def root(name, dice):
    """Integers mostly stay at or above the zero point, since one below it fails the whole run."""
    x = dice.tensor(dice.pick("int8", "int16", "float32"), (4, 64))
    scale = dice.pick(2.0**-10, 0.01, 0.3) if x.type != "float32" else None
    y = tensor(x.type, x.shape, scale, dice.zero_point(x.type)) if dice.flip() else output_for(name, dice, x)
    model = build(layer(name, [x], y))
    (values,) = dice.vectors(model)
    return Case(model, [values if x.type == "float32" or dice.rarely() else np.maximum(values, x.zero_point)])


def rounding(name, dice):
    """With ties, and numbers that round to zero from both sides."""
    model = elementwise(name, FLOAT_MOSTLY, dice)
    (values,) = dice.vectors(model)
    values[0] = dice.rng.integers(-12, 12, values.shape[1:]) / 4
    return Case(model, [values])


def normalization(name, dice):
    x = dice.tensor(dice.pick("int8", "int8", "float32", "float32", "uint8", "int16"), rows(dice))
    options = {"fused_activation_function": "RELU"} if name == "L2_NORMALIZATION" and dice.rarely() else {}
    case = with_a_flat_vector(dice, build(layer(name, [x], output_for(name, dice, x), **options)))
    case.inputs[0][1] = x.zero_point
    if x.type == "float32":
        case.inputs[0][2] *= 1e-7
    return case


RECIPES = {
    **{name: partial(elementwise, name, FLOAT_MOSTLY) for name in ("COS", "SIN", "SQUARE")},
    **{name: partial(elementwise, name, (*EVERY_TYPE, "float32", "int32")) for name in ("ABS", "EXP", "LOG", "NEG")},
    **{
        name: partial(elementwise, name, EVERY_TYPE)
        for name in ("RELU", "RELU6", "ELU", "HARD_SWISH", "LOGISTIC", "TANH")
    },
    **{name: partial(rounding, name) for name in ("CEIL", "FLOOR", "ROUND")},
    **{name: partial(root, name) for name in ("SQRT", "RSQRT")},
    **{name: partial(normalization, name) for name in ("LOG_SOFTMAX", "L2_NORMALIZATION")},
    "LEAKY_RELU": leaky_relu,
}
