"""Random pools."""

from functools import partial

from micro_rt.model.builder import build, layer


def extent(size, reach, stride, padding):
    return -(-(size if padding == "SAME" else size - reach + 1) // stride)


def pool_layer(name, dice, x):
    batch, height, width, channels = x.shape
    padding, strides = dice.pick("SAME", "VALID"), (dice.integer(1, 3), dice.integer(1, 3))
    window = [dice.integer(1, size + 2 * (padding == "SAME")) for size in (height, width)]
    rows, columns = (extent(*each, padding) for each in zip((height, width), window, strides, strict=True))
    shape = (batch, rows, columns, channels)
    return layer(
        name,
        [x],
        dice.tensor(x.type, shape) if dice.rarely() else dice.like(x, shape),
        padding=padding,
        stride_h=strides[0],
        stride_w=strides[1],
        filter_height=window[0],
        filter_width=window[1],
        fused_activation_function=dice.activation(),
    )


def pool(name, dice):
    x = dice.tensor(dice.pick("int8", "int8", "float32", "float32", "int16", "uint8"), dice.shape(4, 4, largest=7))
    return build(pool_layer(name, dice, x))


RECIPES = {name: partial(pool, name) for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")}
