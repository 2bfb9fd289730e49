"""Random transpositions."""

import numpy as np

from tests.support.movement_models import sketched


def transpose(name, dice, sketch):
    x = sketch.data(dice.shape(1, 6, largest=4))
    order = np.arange(x.rank) if dice.rarely() else dice.rng.permutation(x.rank)
    y = sketch.like(x, np.take(x.shape, order))
    return sketch.case(name, [x, sketch.operand(order - x.rank * dice.rarely())], y)


def depth_blocks(name, dice, sketch):
    (batch, height, width, channels), block = dice.shape(4, 4, largest=3), dice.integer(1, 3)
    image = sketch.data((batch, height * block, width * block, channels))
    deep = sketch.like(image, (batch, height, width, channels * block**2))
    x, y = (image, deep) if name == "SPACE_TO_DEPTH" else (deep, image)
    return sketch.case(name, [x], y, block_size=block)


def batch_blocks(name, dice, sketch):
    batch, *counts, channels = dice.shape(3, 4, largest=3)
    blocks = [dice.integer(1, 3) for _ in counts]
    padded, has_borders = np.multiply(counts, blocks), dice.flip()
    borders = [[dice.integer(0, (extent - 1) // 2 * has_borders) for _ in range(2)] for extent in padded.tolist()]
    image = sketch.data((batch, *padded - np.sum(borders, axis=1), channels))
    spread = sketch.like(image, (batch * np.prod(blocks), *counts, channels))
    x, y = (image, spread) if name == "SPACE_TO_BATCH_ND" else (spread, image)
    return sketch.case(name, [x, sketch.operand(blocks), sketch.operand(borders)], y)


RECIPES = sketched(
    TRANSPOSE=transpose,
    DEPTH_TO_SPACE=depth_blocks,
    SPACE_TO_DEPTH=depth_blocks,
    BATCH_TO_SPACE_ND=batch_blocks,
    SPACE_TO_BATCH_ND=batch_blocks,
)
