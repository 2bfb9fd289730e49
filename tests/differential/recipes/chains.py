"""Short networks, in which operators meet each other's outputs."""

from micro_rt.model.builder import build, constant, layer, tensor
from tests.differential.recipes.pooling import pool_layer
from tests.differential.recipes.weighted import convolution_layer, dense_layer


def _fixed_output(x, scale, zero_point):
    """The quantization that the sigmoids and softmax demand."""
    if x.type == "float32":
        return tensor(x.type, x.shape)
    return tensor(x.type, x.shape, *((scale, zero_point) if x.type == "int8" else (2.0**-15, 0)))


def _binary(dice, x, earlier):
    twins = [each for each in earlier if each.shape == x.shape]
    other = dice.pick(*twins) if dice.flip() else dice.filled(dice.tensor(x.type, x.shape[-1:]))
    y = dice.like(x) if dice.flip() else dice.tensor(x.type, x.shape)
    return layer(dice.pick("ADD", "ADD", "SUB", "MUL"), [x, other], y)


def _image_layer(dice, x, earlier):
    return dice.pick(
        lambda: convolution_layer("CONV_2D", dice, x),
        lambda: convolution_layer("DEPTHWISE_CONV_2D", dice, x),
        lambda: pool_layer(dice.pick("MAX_POOL_2D", "AVERAGE_POOL_2D"), dice, x),
        lambda: _binary(dice, x, earlier),
        lambda: layer("RELU", [x], dice.like(x)),
        lambda: layer("LOGISTIC", [x], _fixed_output(x, 1 / 256, -128)),
        lambda: layer("CONCATENATION", [x, x], dice.like(x, (*x.shape[:3], 2 * x.shape[3])), axis=-1),
    )()


def _head(dice, x):
    if dice.flip():
        flat = dice.like(x, (1, x.size))
        yield layer("RESHAPE", [x, constant("int32", flat.shape)], flat)
    else:
        flat = dice.tensor(x.type, x.shape[::3])
        yield layer("MEAN", [x, constant("int32", [1, 2])], flat)
    dense = dense_layer(dice, flat)
    yield dense
    if dice.flip():
        yield layer("SOFTMAX", dense.outputs, _fixed_output(dense.outputs[0], 1 / 256, -128), beta=1.0)


def chain(dice):
    tensors = [dice.tensor(dice.pick("int8", "int8", "float32", "int16"), (1, *dice.shape(3, 3, largest=6)))]
    layers = []
    for _ in range(dice.integer(2, 4)):
        layers.append(_image_layer(dice, tensors[-1], tensors))
        tensors += layers[-1].outputs
    return build(*layers, *(_head(dice, tensors[-1]) if dice.flip() else ()))


RECIPES = {"chain": chain}
