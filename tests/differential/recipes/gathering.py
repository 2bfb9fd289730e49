"""Random gathers, some with an index out of range."""

import numpy as np

from micro_rt.model.builder import constant, tensor
from tests.support.movement_models import sketched
from tests.support.random_models import VECTORS


def indexes(dice, sketch, extents, shape):
    values = dice.rng.integers(0, extents, (VECTORS, *shape))
    if dice.pick(False, False, False, True):
        values.flat[dice.integer(0, values.size - 1)] = dice.pick(-1, np.max(extents))
    type_name = sketch.index_type()
    return sketch.input(values, type_name) if dice.pick(True, True, False) else constant(type_name, values[0])


def gather(name, dice, sketch):
    x = sketch.data(dice.shape(1, 4, largest=4))
    axis = sketch.axis(x.rank)
    position = axis % x.rank
    batch_dims, own = dice.pick(0, dice.integer(0, position)), dice.shape(0, 2, largest=3)
    chosen = indexes(dice, sketch, x.shape[axis], (*x.shape[:batch_dims], *own))
    y = sketch.like(x, (*x.shape[:position], *own, *x.shape[position + 1 :]))
    return sketch.case(name, [x, chosen], y, axis=axis, batch_dims=-len(own) if own and dice.flip() else batch_dims)


def gather_nd(name, dice, sketch):
    x = sketch.data(dice.shape(1, dice.pick(4, 6), largest=3))
    depth, own = dice.integer(1, x.rank), dice.shape(0, 2 if x.rank < 6 else 1, largest=3)
    chosen = indexes(dice, sketch, x.shape[:depth], (*own, depth))
    return sketch.case(name, [x, chosen], sketch.like(x, (*own, *x.shape[depth:])))


def embedding_lookup(name, dice, sketch):
    table, count = sketch.data(dice.shape(2, 4)), dice.integer(1, 4)
    y = sketch.like(table, (count, *table.shape[1:]))
    if dice.flip():
        scales = dice.pick(dice.scale(), dice.rng.uniform(0.001, 1, table.shape[0]))
        table, y = tensor("int8", table.shape, scales, int(dice.rarely())), tensor("float32", y.shape)
    chosen = indexes(dice, sketch, table.shape[0], (count,))
    return sketch.case(name, [chosen, table if chosen.is_constant else dice.filled(table)], y)


RECIPES = sketched(GATHER=gather, GATHER_ND=gather_nd, EMBEDDING_LOOKUP=embedding_lookup)
