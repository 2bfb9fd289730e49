"""Random slices."""

import numpy as np

from tests.support.movement_models import sketched
from tests.support.random_models import VECTORS


def plain_slice(name, dice, sketch):
    x, type_name = sketch.data(dice.shape(1, 6, largest=4)), sketch.index_type()
    shape = [dice.integer(1, extent) for extent in x.shape]
    begins = dice.rng.integers(0, np.subtract(x.shape, shape) + 1 + dice.rarely(), (VECTORS, x.rank))
    if dice.pick(False, False, True):
        begin, sizes = sketch.input(begins, type_name), shape
    else:
        begin = sketch.operand(begins[0], type_name)
        sizes = np.where((begins[0] + shape == x.shape) & dice.flip(), -1, shape)
    return sketch.case(name, [x, begin, sketch.operand(sizes, type_name)], sketch.like(x, shape))


def entry(dice, extent):
    """A Python index that selects something along an axis."""
    if dice.pick(False, False, False, True):
        return dice.integer(-extent, extent - 1)
    begin, end = (dice.pick(None, dice.integer(-extent - 2, extent + 2)) for _ in range(2))
    drawn = slice(begin, end, dice.pick(1, 1, 2, 3, -1, -2))
    return drawn if range(extent)[drawn] else slice(None, None, drawn.step)


def encode(index):
    """A Python index as the operands and the masks of STRIDED_SLICE."""
    corners, masks = [], dict.fromkeys(("begin", "end", "ellipsis", "new_axis", "shrink_axis"), 0)
    for position, each in enumerate(index):
        if isinstance(each, slice):
            corners.append((each.start or 0, each.stop or 0, each.step))
            bits = ["begin"] * (each.start is None) + ["end"] * (each.stop is None)
        elif isinstance(each, int):
            corners.append((each, each + 1, 1))
            bits = ["shrink_axis"]
        else:
            corners.append((0, 1, 1))
            bits = ["new_axis" if each is None else "ellipsis"]
        for bit in bits:
            masks[bit] |= 1 << position
    return np.transpose(corners), {f"{name}_mask": mask for name, mask in masks.items()}


def strided_slice(name, dice, sketch):
    x = sketch.data(dice.shape(1, dice.pick(4, 4, 6), largest=4))
    index, style = [entry(dice, extent) for extent in x.shape], dice.pick("plain", "plain", "full", "full", "offset")
    if style == "offset":
        index = [slice(start := dice.integer(0, extent - 1), dice.integer(start + 1, extent), 1) for extent in x.shape]
    if style == "full" and dice.flip():
        start = dice.integer(0, x.rank - 1)
        index[start : dice.integer(start + 1, x.rank)] = [...]
    elif style == "full":
        del index[dice.integer(1, x.rank) :]
    if style == "full" and dice.flip() and x.rank < 6:
        index.insert(dice.integer(0, len(index)), None)
    (begin, end, strides), masks = encode(index)
    corners = [begin, end - begin if style == "offset" else end, strides]
    operands = [sketch.operand(each) for each in corners]
    y = sketch.like(x, np.empty(x.shape)[tuple(index)].shape)
    return sketch.case(name, [x, *operands], y, offset=style == "offset", **masks)


def dynamic_update_slice(name, dice, sketch):
    x = sketch.data(dice.shape(1, 6, largest=4))
    update = sketch.like(x, [dice.integer(1, extent) for extent in x.shape])
    start = sketch.input(dice.rng.integers(-2, 6, (VECTORS, x.rank)), sketch.index_type())
    return sketch.case(name, [x, update, start], sketch.like(x, x.shape))


def reverse(name, dice, sketch):
    x = sketch.data(dice.shape(1, 6, largest=3))
    axes = [sketch.axis(x.rank) for _ in range(dice.pick(1, 1, 2, 3))]
    return sketch.case(name, [x, sketch.operand(axes)], sketch.like(x, x.shape))


RECIPES = sketched(
    SLICE=plain_slice, STRIDED_SLICE=strided_slice, DYNAMIC_UPDATE_SLICE=dynamic_update_slice, REVERSE_V2=reverse
)
