"""PAD, PADV2 and MIRROR_PAD."""

from collections.abc import Sequence

from micro_kernels.operators import padding
from micro_kernels.operators.padding import Borders
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import integers, require_same_type, require_shape
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless


def read_paddings(node: Node, position: int, axes: int) -> Borders:
    widths = integers(node, position, 2 * axes)
    modelled_only_if(min(widths, default=0) >= 0, f"paddings must not be negative: {widths}")
    return tuple(zip(widths[::2], widths[1::2], strict=True))


def shape_after_padding(shape: Sequence[int], borders: Borders) -> tuple[int, ...]:
    return tuple(extent + sum(border) for extent, border in zip(shape, borders, strict=True))


def default_pad_value(tensor: Tensor) -> int:
    """The zero point of an 8-bit tensor, otherwise 0."""
    return tensor.zero_point if tensor.type in ("int8", "uint8") else 0


def _borders(node: Node) -> Borders:
    x, y = node.input(), node.output
    require_same_type(x, y)
    borders = read_paddings(node, 1, x.rank)
    require_shape(y, shape_after_padding(x.shape, borders))
    return borders


def configure_pad(node: Node) -> Call:
    x, value = node.input(), node.optional(2)
    if value:
        require_same_type(x, value)
        undefined_unless(value.size, "the pad value is an empty tensor")
    return node.call(padding.pad, padding.PadParams(_borders(node), default_pad_value(node.output)), x, value)


def configure_mirror_pad(node: Node) -> Call:
    """Without an options table the mode is symmetric, although the schema's default is to reflect."""
    x, borders, mode = node.input(), _borders(node), node.options["mode"] if node.operator.has_options else 1
    modelled_only_if(mode in (0, 1), f"unknown mirror mode {mode}")
    skips_edge = mode == 0
    modelled_only_if(
        all(max(border) <= extent - skips_edge for border, extent in zip(borders, x.shape, strict=True)),
        f"the paddings {borders} are too wide to mirror {x}",
    )
    return node.call(padding.mirror_pad, padding.MirrorPadParams(borders, "reflect" if skips_edge else "symmetric"), x)
