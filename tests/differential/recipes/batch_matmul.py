"""Random BATCH_MATMUL."""

import numpy as np

from micro_rt.model.builder import build, layer, tensor


def batch_matmul(dice):
    type_name = dice.pick("int8", "int8", "int8", "float32", "float32", "float32", "int16", "int16", "uint8")
    rows, depth, columns = dice.integer(1, 6), dice.integer(1, 37), dice.integer(1, 6)
    if dice.rarely():
        rows = depth = columns
    batches, broadcasts = dice.shape(0, 3, largest=3), dice.flip()
    adjoints = dice.pick(False, False, True), dice.pick(False, False, True)

    def operand(matrix, adjoint):
        own = [dice.pick(size, 1) for size in batches[dice.integer(0, len(batches)) :]] if broadcasts else batches
        return dice.tensor(type_name, (*own, *(matrix[::-1] if adjoint else matrix)))

    lhs, rhs = map(operand, ((rows, depth), (depth, columns)), adjoints)
    shape = (*np.broadcast_shapes(lhs.shape[:-2], rhs.shape[:-2]), rows, columns)
    y = dice.tensor(type_name, shape)
    if y.quantization:
        spread = dice.pick(1, 4, depth**0.5) * np.iinfo(y.dtype).max
        y = tensor(type_name, shape, lhs.scale * rhs.scale * dice.pick(spread, 2 ** int(np.log2(spread))), y.zero_point)
    inputs = [lhs, dice.filled(rhs) if dice.flip() else rhs]
    return build(layer("BATCH_MATMUL", inputs, y, adjoint_lhs=adjoints[0], adjoint_rhs=adjoints[1]))


RECIPES = {"BATCH_MATMUL": batch_matmul}
