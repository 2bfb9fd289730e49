"""Random reducers."""

from functools import partial

from micro_rt.model.builder import build, constant, layer, tensor

INDEX_TYPES = {"int32": 2, "int64": 4}
NUMBERS = ("int8", "int8", "int8", "float32", "float32", "float32", "int16", "uint8", "int32", "int64")


def any_axis(dice, x):
    return dice.integer(0, x.rank - 1) - x.rank * dice.pick(0, 0, 1)


def reducer(name, dice):
    type_name = "bool" if name == "REDUCE_ALL" and not dice.rarely() else dice.pick(*NUMBERS)
    if dice.pick(False, False, True):
        x, axes = dice.tensor(type_name, dice.shape(4, 4, largest=7)), dice.pick([1, 2], [2, 1])
    else:
        x = dice.tensor(type_name, dice.shape(0, 6, largest=3) if dice.rarely() else dice.shape(1, 4, largest=9))
        axes = [any_axis(dice, x) if x.rank else 0 for _ in range(dice.pick(1, 1, 1, 2, 2, 3, 4, 5, 0))]
    keep_dims, reduced = dice.flip(), {axis % max(x.rank, 1) for axis in axes}
    shape = [1 if axis in reduced else size for axis, size in enumerate(x.shape) if keep_dims or axis not in reduced]
    rescales = dice.flip() if name in ("MEAN", "SUM") else dice.rarely()
    y = dice.tensor(type_name, shape) if rescales else dice.like(x, shape)
    listed = constant("int32", axes[0] if len(axes) == 1 and dice.flip() else axes)
    return build(layer(name, [x, listed], y, keep_dims=keep_dims))


def arg(name, dice):
    x = dice.tensor(dice.pick(*NUMBERS, "bool"), dice.shape(1, 5, largest=4) if dice.flip() else dice.shape(1, 2, 40))
    axis = any_axis(dice, x)
    axis_type, index_type = ("int64" if dice.rarely() else "int32" for _ in range(2))
    y = tensor(index_type, [size for each, size in enumerate(x.shape) if each != axis % x.rank])
    listed = constant(axis_type, dice.pick(axis, [axis]))
    return build(layer(name, [x, listed], y, output_type=INDEX_TYPES[index_type]))


def cumsum(dice):
    x = dice.tensor(dice.pick(*NUMBERS), dice.shape(1, 5) if dice.flip() else dice.shape(1, 2, largest=60))
    inputs = [x, constant("int32", any_axis(dice, x))]
    return build(layer("CUMSUM", inputs, dice.tensor(x.type, x.shape), exclusive=dice.flip(), reverse=dice.flip()))


RECIPES = {
    **{
        name: partial(reducer, name)
        for name in ("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL")
    },
    **{name: partial(arg, name) for name in ("ARG_MAX", "ARG_MIN")},
    "CUMSUM": cumsum,
}
