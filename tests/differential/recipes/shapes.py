"""Random operators on shapes."""

import numpy as np

from micro_rt.model.builder import tensor
from micro_rt.model.tensor_types import TYPE_CODES
from tests.support.movement_models import sketched


def reshape(name, dice, sketch):
    x = sketch.data(dice.shape(0, 6, largest=3))
    shape = dice.pick(x.shape[::-1], (x.size,), (1, x.size), (*x.shape[1:], 1, *x.shape[:1])[-6:])
    stated = list(shape)
    if stated and dice.flip():
        stated[sketch.axis(len(shape))] = -1
    if dice.rarely():
        return sketch.case(name, [x], sketch.like(x, shape), new_shape=tuple(stated))
    return sketch.case(name, [x, sketch.operand(stated)], sketch.like(x, shape))


def squeeze(name, dice, sketch):
    x = sketch.data(dice.shape(0, 6, largest=2))
    ones = [axis for axis, extent in enumerate(x.shape) if extent == 1]
    named = [axis for axis in ones if dice.flip()]
    shape = [extent for axis, extent in enumerate(x.shape) if axis not in (named or ones)]
    return sketch.case(name, [x], sketch.like(x, shape), squeeze_dims=tuple(a - x.rank * dice.flip() for a in named))


def expand_dims(name, dice, sketch):
    x = sketch.data(dice.shape(0, 5, largest=3))
    axis = sketch.axis(x.rank + 1)
    y = sketch.like(x, np.expand_dims(np.empty(x.shape), axis).shape)
    return sketch.case(name, [x, sketch.operand(dice.pick(axis, [axis]), sketch.index_type())], y)


def shape_of(name, dice, sketch):
    x, type_name = sketch.data(dice.shape(1, 6, largest=3)), sketch.index_type()
    return sketch.case(name, [x], tensor(type_name, [x.rank]), out_type=TYPE_CODES[type_name])


def narrowed(dice, shape):
    return [dice.pick(extent, 1) for extent in shape[dice.integer(0, len(shape) - 1) :]]


def broadcast_args(name, dice, sketch):
    shape, type_name = dice.shape(1, 6), sketch.index_type()
    a, b = narrowed(dice, shape), narrowed(dice, shape)
    operands = [sketch.input([a, a], type_name), sketch.input([b, [1] * len(b)], type_name)]
    return sketch.case(name, operands, tensor(type_name, [max(len(a), len(b))]))


def broadcast_to(name, dice, sketch):
    shape = dice.shape(1, 6, largest=3)
    x = sketch.data(() if dice.rarely() else narrowed(dice, shape))
    return sketch.case(name, [x, sketch.operand(shape, sketch.index_type())], sketch.like(x, shape), version=2)


def fill(name, dice, sketch):
    value, shape = sketch.data((1,) if dice.rarely() else ()), dice.shape(1, 6, largest=3)
    return sketch.case(name, [sketch.operand(shape, sketch.index_type()), value], sketch.like(value, shape))


def zeros_like(name, dice, sketch):
    x = sketch.data(dice.shape(0, 6, largest=3))
    return sketch.case(name, [x], sketch.like(x, x.shape))


RECIPES = sketched(
    RESHAPE=reshape,
    SQUEEZE=squeeze,
    EXPAND_DIMS=expand_dims,
    SHAPE=shape_of,
    BROADCAST_ARGS=broadcast_args,
    BROADCAST_TO=broadcast_to,
    FILL=fill,
    ZEROS_LIKE=zeros_like,
)
