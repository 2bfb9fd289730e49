"""Random joins and splits."""

from tests.support.movement_models import sketched


def resized(shape, axis, extent):
    return [extent if index == axis % len(shape) else each for index, each in enumerate(shape)]


def piece_count(dice):
    return dice.pick(6, 11) if dice.rarely() else dice.integer(1, 4)


def concatenation(name, dice, sketch):
    shape = dice.shape(1, 6, largest=3)
    axis, lengths = sketch.axis(len(shape)), [dice.integer(1, 3) for _ in range(piece_count(dice))]
    y = sketch.data(resized(shape, axis, sum(lengths)))
    first, *rest = (resized(shape, axis, length) for length in lengths)
    pieces = [sketch.like(y, first), *(dice.like(y, each) for each in rest)]
    pieces[1:] = [dice.filled(each) if dice.rarely() else each for each in pieces[1:]]
    return sketch.case(name, pieces, y, axis=axis, fused_activation_function="RELU" if dice.rarely() else "NONE")


def stack(name, dice, sketch):
    shape, count = dice.shape(0, 5, largest=3), piece_count(dice)
    axis = sketch.axis(len(shape) + 1)
    position = axis % (len(shape) + 1)
    whole = sketch.data((*shape[:position], count, *shape[position:]))
    pieces = [sketch.like(whole, shape), *(dice.like(whole, shape) for _ in range(count - 1))]
    if name == "PACK":
        return sketch.case(name, pieces, whole, axis=axis, values_count=count)
    return sketch.case(name, [whole], pieces, axis=axis, num=count)


def split(name, dice, sketch):
    shape, count = dice.shape(1, 6, largest=3), piece_count(dice)
    axis, is_even = sketch.axis(len(shape)), name == "SPLIT" or dice.flip()
    lengths = [shape[axis] if is_even else dice.integer(1, 3) for _ in range(count)]
    x = sketch.data(resized(shape, axis, sum(lengths)))
    pieces = [sketch.like(x, resized(shape, axis, length)) for length in lengths]
    if dice.flip():
        lengths[sketch.axis(count)] = -1
    operand = sketch.operand(axis)
    inputs = [operand, x] if name == "SPLIT" else [x, sketch.operand(lengths, sketch.index_type()), operand]
    return sketch.case(name, inputs, pieces, num_splits=count)


RECIPES = sketched(CONCATENATION=concatenation, PACK=stack, UNPACK=stack, SPLIT=split, SPLIT_V=split)
