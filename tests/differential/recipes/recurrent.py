"""Random SVDF, LSTM and GRU layers, with scales that keep most values away from saturation."""

from dataclasses import replace

import numpy as np

from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor


def floats(dice, *shape):
    return constant("float32", dice.rng.normal(0, 0.5, shape))


def codes(dice, type_name, shape, scale):
    bound = 127 if type_name == "int8" else 2**15 - 1
    return constant(type_name, dice.rng.integers(-bound, bound + 1, shape), scale)


def near(dice, scale):
    return np.float32(scale * 2.0 ** dice.integer(-2, 2) * dice.pick(dice.rng.uniform(1, 2), 1.0))


def svdf(dice):
    batches, depth, units, rank, length = (dice.integer(1, most) for most in (3, 20, 5, 3, 6))
    filters, kind = units * rank, dice.pick("float32", "int8", "int16")
    if kind == "float32":
        x, y = tensor(kind, (batches, depth)), tensor(kind, (batches, units))
        weights = [floats(dice, filters, depth), floats(dice, filters, length), floats(dice, units)]
        memory = tensor(kind, (batches, filters * length), variable=True)
        activation = "SIGN_BIT" if dice.rarely() else dice.activation()
    else:
        x = tensor("int8", (batches, depth), near(dice, 2**-6), dice.zero_point("int8"))
        y = tensor("int8", (batches, units), near(dice, 2**-2), dice.zero_point("int8"))
        narrow = kind == "int8"
        zero_point = dice.integer(-128, 127) if dice.rarely() else 0
        memory = tensor(
            kind, (batches, filters * length), near(dice, 2**-3 if narrow else 2**-9), zero_point, variable=True
        )
        over_time = codes(dice, kind, (filters, length), near(dice, 2**-7 if narrow else 2**-15))
        bias = codes(dice, "int32", (units,), memory.scale * over_time.scale)
        weights = [codes(dice, "int8", (filters, depth), near(dice, 2**-7)), over_time, bias]
        activation = dice.pick("RELU", "RELU", "NONE")
    if dice.rarely():
        weights[2] = None
    return build(layer("SVDF", [x, *weights, memory], y, rank=rank, fused_activation_function=activation))


def lstm(dice):
    batches, steps, depth, units = (dice.integer(1, most) for most in (3, 4, 18, 6))
    kind, time_major = dice.pick("float32", "int8", "int16"), dice.flip()
    outer = (steps, batches) if time_major else (batches, steps)
    shapes = [(units, depth)] * 4 + [(units, units)] * 4
    if kind == "float32":
        x, hidden, cell = tensor(kind, (*outer, depth)), *(tensor(kind, (batches, units)) for _ in range(2))
        weights, biases = [floats(dice, *shape) for shape in shapes], [floats(dice, units) for _ in range(4)]
    else:
        step = 2**-7 if kind == "int8" else 2**-15
        x = tensor(kind, (*outer, depth), near(dice, step), dice.zero_point(kind))
        hidden = tensor(kind, (batches, units), near(dice, step), dice.zero_point(kind))
        cell = tensor("int16", (batches, units), 2.0 ** dice.integer(-17, -8) * (1.2 if dice.rarely() else 1))
        weights = [codes(dice, "int8", shape, near(dice, dice.pick(2**-8, 2**-8, 2**-5))) for shape in shapes]
        bias_type = "int32" if kind == "int8" or dice.rarely() else "int64"
        biases = [codes(dice, bias_type, (units,), x.scale * each.scale) for each in weights[:4]]
    states = [replace(each, is_variable=True) for each in (hidden, cell)]
    inputs = [x, *weights, None, None, None, *biases, None, None, *states, None, None, None, None]
    if dice.rarely():
        position = dice.pick(1, 9, 12, 13, 20)
        inputs[position] = None if inputs[position] else floats(dice, units)
    return build(
        layer(
            "UNIDIRECTIONAL_SEQUENCE_LSTM",
            inputs,
            dice.like(hidden, (*outer, units)),
            time_major=time_major,
            cell_clip=dice.pick(0.0, 10.0, 0.7, 0.0, 10.0, 1e-6),
            fused_activation_function=dice.activation() if dice.rarely() else "TANH",
        )
    )


def gru(dice):
    steps, depth, units = (dice.integer(1, most) for most in (4, 6, 6))
    batches = 2 if dice.rarely() else 1
    x = tensor("float32", (steps, batches, depth))
    first = floats(dice, batches, units) if dice.flip() else tensor("float32", (batches, units))
    biases = [floats(dice, 3 * units) if dice.flip() else None for _ in range(2)]
    inputs = [x, floats(dice, 3 * units, depth), biases[0], floats(dice, 3 * units, units), biases[1], first]
    y = tensor("float32", (steps if dice.rarely() else 1, batches, units + dice.rarely()))
    return link(subgraph(layer("GRU", inputs, y)), file_format="circle")


RECIPES = {"SVDF": svdf, "UNIDIRECTIONAL_SEQUENCE_LSTM": lstm, "GRU": gru}
