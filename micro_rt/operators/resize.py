"""RESIZE_BILINEAR and RESIZE_NEAREST_NEIGHBOR."""

from dataclasses import replace

import numpy as np

from micro_kernels.operators import resize
from micro_kernels.primitives.requantize import SINGLE_ROUNDING
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import require_output_type
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless


def configure_resize_nearest_neighbor(node: Node, *, half_pixels: bool = True) -> Call:
    """Without ``half_pixels``, the option ``half_pixel_centers`` is ignored."""
    params = _params(node) if half_pixels else replace(_params(node), half_pixel_centers=False)
    return node.call(resize.resize_nearest_neighbor, params, node.input())


def half_pixels_matter(node: Node) -> bool:
    """Whether a nearest neighbour changes when ``half_pixel_centers`` is ignored."""
    params = _params(node)
    plain = replace(params, half_pixel_centers=False)
    extents = zip(node.input().shape[1:3], node.output.shape[1:3], strict=True)
    return any(
        np.any(resize.nearest_neighbours(params, *pair) != resize.nearest_neighbours(plain, *pair)) for pair in extents
    )


def configure_resize_bilinear(node: Node) -> Call:
    undefined_unless(not overshoots(node), "the last sample positions are out of the input's bounds")
    kernel = resize.resize_bilinear_integer if _is_fixed_point(node) else resize.resize_bilinear
    return node.call(kernel, _params(node), node.input(), work=4 * node.output.size)


def overshoots(node: Node) -> bool:
    """Whether fixed-point interpolation runs off the end of a row or a column."""
    params = _params(node)
    extents = zip(node.input().shape[1:3], node.output.shape[1:3], strict=True)
    return _is_fixed_point(node) and any(
        resize.fixed_neighbours(params, source, target).before[-1] >= source for source, target in extents
    )


def _is_fixed_point(node: Node) -> bool:
    return node.input().type in ("int8", "int16")


def _params(node: Node) -> resize.ResizeParams:
    x, y, size = node.input(), node.output, node.constant(1).ravel().tolist()
    require_output_type(node, x)
    undefined_unless(x.rank == 4 and y.shape == (x.shape[0], *size, x.shape[3]), f"{y} is not {x} resized to {size}")
    modelled_only_if(
        y.rank == 4 and all(0 < extent < 2**20 for extent in (*x.shape[1:3], *size)),
        f"the heights and widths of {x} and {y} must lie between 1 and 2**20",
    )
    options = node.options
    return resize.ResizeParams(
        options["align_corners"], options["half_pixel_centers"], node.rounding is SINGLE_ROUNDING
    )
