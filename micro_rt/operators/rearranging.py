"""TRANSPOSE, DEPTH_TO_SPACE, SPACE_TO_DEPTH, BATCH_TO_SPACE_ND and SPACE_TO_BATCH_ND."""

import math
from itertools import chain

import numpy as np

from micro_kernels.operators import rearranging
from micro_kernels.operators.rearranging import BlockParams, TransposeParams
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import integers, require_same_type, require_shape, resolve_axis
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless
from micro_rt.operators.padding import default_pad_value, read_paddings, shape_after_padding


def _inverse(params: TransposeParams) -> TransposeParams:
    return TransposeParams(tuple(params.shape[axis] for axis in params.order), tuple(np.argsort(params.order).tolist()))


def configure_transpose(node: Node, *, negative_axes: bool = False, swaps_last_axes: bool = False) -> Call:
    """With ``swaps_last_axes`` the kernel swaps the last two axes and ignores the permutation."""
    x = node.input()
    require_same_type(x, node.output)
    order = integers(node, 1, x.rank)
    if negative_axes:
        order = [resolve_axis(axis, x.rank) for axis in order]
    undefined_unless(all(0 <= axis < x.rank for axis in order), f"the axes {order} are out of range for {x}")
    modelled_only_if(x.rank and len(set(order)) == x.rank, f"{order} is not a permutation of the axes of {x}")
    require_shape(node.output, (x.shape[axis] for axis in order))
    if swaps_last_axes:
        order = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    return node.call(rearranging.transpose, TransposeParams(x.shape, tuple(order)), x)


def configure_space_depth(node: Node) -> Call:
    """SPACE_TO_DEPTH lays each square block of an image out along the channels. DEPTH_TO_SPACE undoes that."""
    x, y, block = node.input(), node.output, node.options["block_size"]
    require_same_type(x, y)
    image, deep = (x, y) if node.name == "SPACE_TO_DEPTH" else (y, x)
    modelled_only_if(
        image.rank == 4 and block > 0 and image.shape[1] % block == image.shape[2] % block == 0,
        f"{image} must have rank 4, and a height and width divisible by the block size {block}",
    )
    batch, height, width, channels = image.shape
    require_shape(deep, (batch, height // block, width // block, channels * block**2))
    params = TransposeParams((batch, height // block, block, width // block, block, channels), (0, 1, 3, 2, 4, 5))
    return node.call(rearranging.transpose, params if image is x else _inverse(params), x)


def lacks_batches(node: Node) -> bool:
    """Whether a SPACE_TO_BATCH_ND's output, or its inverse's input, is declared with fewer batches than it needs.

    The converter stores an open batch size as 1, also where it is the block size times that of the model's input.
    """
    x, blocks = node.optional(0), node.optional(1)
    if node.name not in ("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND") or not (x and blocks and node.outputs):
        return False
    image, spread = (x, node.output) if node.name == "SPACE_TO_BATCH_ND" else (node.output, x)
    if blocks.data is None or blocks.type != "int32" or not (image.rank and spread.rank):
        return False
    return spread.shape[0] < image.shape[0] * math.prod(blocks.data.ravel()[:2].tolist())


def configure_space_batch(node: Node) -> Call:
    """SPACE_TO_BATCH_ND pads an image and spreads each block over the batch. BATCH_TO_SPACE_ND undoes that."""
    x, y = node.input(), node.output
    require_same_type(x, y)
    image, spread = (x, y) if node.name == "SPACE_TO_BATCH_ND" else (y, x)
    modelled_only_if(image.rank in (3, 4), f"{image} must have rank 3 or 4")
    modelled_only_if(node.input(1).type == node.input(2).type == "int32", "inputs 1 and 2 must both be int32")
    axes = image.rank - 2
    blocks, borders = integers(node, 1, axes), ((0, 0), *read_paddings(node, 2, axes), (0, 0))
    batch, *extents, channels = padded = shape_after_padding(image.shape, borders)
    modelled_only_if(
        min(blocks) > 0 and not np.mod(extents, blocks).any(), f"sizes {extents} are not divisible by blocks {blocks}"
    )
    counts = np.floor_divide(extents, blocks).tolist()
    require_shape(spread, (batch * math.prod(blocks), *counts, channels))
    shape = (batch, *chain(*zip(counts, blocks, strict=True)), channels)
    params = TransposeParams(shape, (*range(2, len(shape), 2), 0, *range(1, len(shape), 2)))
    if image is x:
        return node.call(rearranging.space_to_batch, BlockParams(params, padded, borders, default_pad_value(y)), x)
    return node.call(rearranging.batch_to_space, BlockParams(_inverse(params), padded, borders), x)
