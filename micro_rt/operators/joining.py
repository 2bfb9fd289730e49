"""CONCATENATION, PACK, UNPACK, SPLIT and SPLIT_V. Quantized values are copied, never rescaled."""

from collections.abc import Sequence

from micro_kernels.operators import joining
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import integers, require_same_type, require_shape, resolve_axis
from micro_rt.operators.outcomes import modelled_only_if, undefined_unless


def _params(whole: Tensor, pieces: Sequence[Tensor], axis: int, *, stacked: bool = False) -> joining.JoiningParams:
    """Pieces that are ``stacked`` lack the axis; as scalars they may have the shape [1]."""
    require_same_type(whole, *pieces)
    axis = resolve_axis(axis, whole.rank)
    before, after = whole.shape[:axis], whole.shape[axis + 1 :]
    for piece in pieces:
        if stacked:
            require_shape(piece, (*before, *after) or (1,) * piece.rank)
        else:
            modelled_only_if(piece.rank == whole.rank, f"{piece} and {whole} differ in rank")
            require_shape(piece, (*before, piece.shape[axis], *after))
    total = sum(1 if stacked else piece.shape[axis] for piece in pieces)
    undefined_unless(
        total == whole.shape[axis], f"sizes along axis {axis} sum to {total}, which does not match {whole}"
    )
    return joining.JoiningParams(axis)


def _require_count(node: Node, option: str, count: int) -> None:
    stated = node.options[option]
    undefined_unless(stated == count, f"option {option} is {stated}, but there are {count} tensors")


def configure_join(node: Node) -> Call:
    pieces = node.all_inputs()
    if stacked := node.name == "PACK":
        _require_count(node, "values_count", len(pieces))
    return node.call(joining.join, _params(node.output, pieces, node.options["axis"], stacked=stacked), *pieces)


def configure_unpack(node: Node) -> Call:
    _require_count(node, "num", len(node.outputs))
    x = node.input()
    return node.call(joining.split, _params(x, node.outputs, node.options["axis"], stacked=True), x)


def split_operands(node: Node) -> tuple[int, int]:
    """The positions of the tensor and of the axis."""
    return (1, 0) if node.name == "SPLIT" else (0, 2)


def configure_split(node: Node, *, counts_by_option: bool = False) -> Call:
    """The split follows the output shapes, and ignores the size_splits operand."""
    position, axis_position = split_operands(node)
    x, (axis,) = node.input(position), integers(node, axis_position, 1)
    if counts_by_option:
        _require_count(node, "num_splits", len(node.outputs))
    if node.name == "SPLIT":
        undefined_unless(len({each.shape for each in node.outputs}) == 1, "the outputs differ in shape")
    return node.call(joining.split, _params(x, node.outputs, axis), x)
