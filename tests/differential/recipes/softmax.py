"""Random softmaxes."""

from micro_rt.model.builder import build, layer, tensor
from tests.support.random_models import Case

OUTPUT_QUANTIZATION = {
    ("int8", "int8"): (1 / 256, -128),
    ("uint8", "uint8"): (1 / 256, 0),
    ("int8", "int16"): (1 / 65536, -32768),
    ("uint8", "int16"): (1 / 65536, -32768),
    ("int16", "int16"): (1 / 32768, 0),
    ("float32", "float32"): (),
}


def rows(dice):
    """Any rank, and now and then rows that are long enough to strain the sum."""
    if dice.rarely():
        return (dice.integer(1, 2), dice.pick(511, 512, 600, 1024, 2500))
    return (*dice.shape(0, 4, largest=3), dice.integer(1, 40))


def with_a_flat_vector(dice, model):
    """The first vector holds one value throughout."""
    inputs = dice.vectors(model)
    inputs[0][0] = inputs[0].flat[0]
    return Case(model, inputs)


def softmax(dice):
    types = dice.pick(("int8", "int8"), *OUTPUT_QUANTIZATION)
    x = dice.tensor(types[0], rows(dice))
    y = tensor(types[1], x.shape, *OUTPUT_QUANTIZATION[types])
    if dice.rarely():
        y = dice.tensor(dice.pick(types[1], types[1], "int8"), x.shape)
    beta = dice.pick(0.0, 100.0, 3000.0) if dice.rarely() else dice.pick(1.0, 1.0, dice.rng.uniform(0.1, 4))
    model = build(layer("SOFTMAX", [x], y, beta=beta))
    return with_a_flat_vector(dice, model) if dice.flip() else model


RECIPES = {"SOFTMAX": softmax}
