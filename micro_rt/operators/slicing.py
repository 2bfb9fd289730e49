"""SLICE, STRIDED_SLICE, REVERSE_V2 and DYNAMIC_UPDATE_SLICE."""

from collections.abc import Iterable
from typing import NamedTuple

from micro_kernels.operators import slicing
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import integers, require_output, require_same_type, require_shape, resolve_axis
from micro_rt.operators.outcomes import Outcome, modelled_only_if, undefined_unless


class Selection(NamedTuple):
    """A slice: the indices along each axis of the input, and the shape of the result."""

    ranges: list[range]
    shape: list[int]


def _box(ranges: Iterable[range]) -> Selection:
    ranges = list(ranges)
    return Selection(ranges, [len(each) for each in ranges])


def _call(node: Node, selection: Selection, *, resizes: bool) -> Call:
    require_same_type(node.input(), node.output)
    require_output(node, selection.shape, resizes=resizes)
    return node.call(slicing.strided_slice, slicing.SliceParams(tuple(selection.ranges)), node.input())


def _slice_ranges(node: Node) -> list[range]:
    """A size of -1 reaches to the end of its axis."""
    x = node.input()
    bounds = zip(integers(node, 1, x.rank), integers(node, 2, x.rank), x.shape, strict=True)
    return [range(begin, extent if size == -1 else begin + size) for begin, size, extent in bounds]


def require_inside(node: Node, outcome: Outcome = undefined_unless) -> None:
    """A SLICE stays inside its input."""
    x = node.input()
    for axis, each in enumerate(_slice_ranges(node)):
        is_inside = 0 <= each.start <= each.stop <= x.shape[axis]
        outcome(is_inside, f"the slice {each.start}:{each.stop} is out of bounds on axis {axis} of {x}")


def configure_slice(node: Node, *, resizes: bool = False) -> Call:
    require_same_type(node.input(1), node.input(2))
    require_inside(node)
    return _call(node, _box(_slice_ranges(node)), resizes=resizes)


def _has_bit(node: Node, mask: str, entry: int) -> bool:
    return bool(node.options[f"{mask}_mask"] >> entry & 1)


def _strided_range(node: Node, entry: int, extent: int, *, end_is_length: bool) -> range:
    """Python's slice, clamping included. An axis that is shrunk has one index, if the stride leads there."""
    begin, end, stride = (integers(node, position, entry + 1)[entry] for position in (1, 2, 3))
    undefined_unless(stride, "a stride is 0")
    start = slice(None if _has_bit(node, "begin", entry) else begin, None, stride).indices(extent)[0]
    if _has_bit(node, "shrink_axis", entry):
        return range(start, min(start + 1, extent), stride)
    stop = None if _has_bit(node, "end", entry) else end + start * end_is_length
    selected = range(start, slice(None, stop, stride).indices(extent)[1], stride)
    modelled_only_if(
        not end_is_length or len(selected) == len(range(0, end, stride)), f"a length of {end} does not fit its axis"
    )
    return selected


def strided_selection(node: Node, *, full_syntax: bool) -> Selection:
    """Without ``full_syntax`` there is one entry per axis: no ellipsis, no new axis, and no ``offset`` option."""
    x = node.input()
    entries: list[int | None] = list(range(node.input(1).size if full_syntax else x.rank))
    ellipses = [each for each in range(len(entries)) if full_syntax and _has_bit(node, "ellipsis", each)]
    new = {each for each in range(len(entries)) if full_syntax and _has_bit(node, "new_axis", each)} - {*ellipses}
    skipped = x.rank - (len(entries) - len(ellipses) - len(new))
    modelled_only_if(len(ellipses) <= 1 and skipped >= len(ellipses), f"the slice entries do not match the rank of {x}")
    end_is_length = full_syntax and node.options["offset"]
    modelled_only_if(not (end_is_length and (new or skipped)), "the offset option needs exactly one entry per axis")
    gap = ellipses[0] if ellipses else len(entries)
    entries[gap : gap + 1] = [None] * skipped

    selection = Selection([], [])
    for entry in entries:
        if entry in new:
            selection.shape.append(1)
            continue
        extent = x.shape[len(selection.ranges)]
        selected = range(extent) if entry is None else _strided_range(node, entry, extent, end_is_length=end_is_length)
        selection.ranges.append(selected)
        if entry is None or not _has_bit(node, "shrink_axis", entry):
            selection.shape.append(len(selected))
    return selection


def configure_strided_slice(node: Node, *, full_syntax: bool = False, resizes: bool = False) -> Call:
    modelled_only_if(
        all(node.input(each).type == "int32" for each in (1, 2, 3)), "begin, end and strides must be int32"
    )
    selection = strided_selection(node, full_syntax=full_syntax)
    undefined_unless(
        all(selection.ranges) or not node.output.size,
        "the slice is empty along one axis (an index is out of range or opposes the stride), but the output is not",
    )
    return _call(node, selection, resizes=resizes)


def configure_reverse(node: Node, *, resizes: bool = False) -> Call:
    x = node.input()
    axes = {resolve_axis(axis, x.rank) for axis in integers(node, 1)}
    undefined_unless(axes, "the axis list is empty, but the kernel reads its last entry")
    ranges = (range(extent)[:: -1 if axis in axes else 1] for axis, extent in enumerate(x.shape))
    return _call(node, _box(ranges), resizes=resizes)


def configure_dynamic_update_slice(node: Node) -> Call:
    x, update, start = node.input(0), node.input(1), node.input(2)
    require_same_type(x, update, node.output)
    modelled_only_if(0 < x.rank <= 6, f"the input must have rank 1 to 6, not {x}")
    require_shape(node.output, x.shape)
    return node.call(slicing.dynamic_update_slice, None, x, update, start)
