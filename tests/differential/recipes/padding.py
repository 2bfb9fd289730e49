"""Random borders."""

import numpy as np

from tests.support.movement_models import sketched


def pad(name, dice, sketch):
    x = sketch.data(dice.shape(1, dice.pick(4, 5, 6), largest=3))
    options = {"mode": dice.pick(0, 1)} if name == "MIRROR_PAD" else {}
    widest = [extent - 1 + options["mode"] if options else dice.pick(0, 2) for extent in x.shape]
    borders = [[dice.integer(0, width), dice.integer(0, width)] for width in widest]
    y = sketch.like(x, x.shape + np.sum(borders, axis=1))
    inputs = [x, sketch.operand(borders, sketch.index_type())]
    if name == "PADV2":
        value = sketch.like(y, dice.pick((), (1,)))
        inputs.append(dice.filled(value) if dice.flip() else value)
    return sketch.case(name, inputs, y, **options)


RECIPES = sketched(PAD=pad, PADV2=pad, MIRROR_PAD=pad)
