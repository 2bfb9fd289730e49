"""Chains of CIRCULAR_BUFFERs with random periods. Some have a tensor that does not fit."""

from dataclasses import replace

from micro_rt.model.builder import build, constant, layer, link, subgraph
from tests.support.random_models import Case
from tests.support.streaming_layers import buffered

VECTORS = 14


def options(dice):
    return dice.pick({}, *({name: dice.integer(-1, 3)} for name in ("cycles_max", "cycles_max", "stride")))


def circular_buffer(dice):
    first = x = dice.tensor("int8", (1 + dice.rarely(), 1, *dice.shape(2, 2, 3)))
    layers = [buffered(x, dice.pick(1, 2, 3, 5, 13, 25), **options(dice))]
    if dice.rarely():
        wrong = dice.pick({"type": "int16"}, {"shape": (1, 2, *x.shape[2:])}, {"shape": (*x.shape[:3], 4)})
        return build(replace(layers[0], inputs=[replace(x, **wrong)]))
    for _ in range(dice.integer(0, 2)):
        x, history = dice.like(x), layers[-1].outputs[0]
        bounds = [constant("int32", each) for each in ([0, dice.integer(0, history.shape[1] - 1), 0, 0], x.shape)]
        layers += [layer("SLICE", [history, *bounds], x), buffered(x, dice.integer(1, 5), **options(dice))]
    model = link(subgraph(*layers, outputs=[each.outputs[0] for each in layers[::2]]))
    return Case(model, [dice.values("int8", (VECTORS, *first.shape))])


RECIPES = {"CIRCULAR_BUFFER": circular_buffer}
