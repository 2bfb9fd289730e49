"""Checks and hazards of data-movement operators that several runtimes share."""

from collections.abc import Sequence

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.operators.gathering import gather_axes
from micro_rt.operators.node import Node
from micro_rt.operators.operands import integers
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.operators.slicing import strided_selection
from micro_rt.targets.hazard import Harm, Hazard


def rank_at_most_5(node: Node) -> None:
    undefined_unless(node.input().rank <= 5, f"the kernel supports at most rank 5, not {node.input()}")


def valid_index_depth(node: Node) -> None:
    """GATHER_ND's indexes address no more axes than there are, and at most five."""
    x, indexes = node.input(0), node.input(1)
    depth = indexes.shape[-1] if indexes.rank else 1
    refused_unless(depth <= min(max(x.rank, 1), 5), f"{indexes} addresses too many axes of {x}")


def single_pad_value(node: Node) -> None:
    if value := node.optional(2):
        x = node.input()
        refused_unless((value.type, value.size) == (x.type, 1), f"the pad value must be a single {x.type}, not {value}")


def adjacent_axes(node: Node) -> None:
    """REVERSE_V2 supports only adjacent axes."""
    x, named = node.input(), integers(node, 1)
    refused_unless(all(-x.rank <= axis < x.rank for axis in named), f"axes {named} are out of range for {x}")
    refused_unless(np.all(np.diff(sorted(axis % x.rank for axis in named)) == 1), f"the axes {named} are not adjacent")


def _misreads_slice(node: Node) -> bool:
    if not any(node.options[name] for name in ("ellipsis_mask", "new_axis_mask", "offset")):
        return False
    if not all(node.input(position).is_constant for position in (1, 2, 3)):
        return True
    return strided_selection(node, full_syntax=False).ranges != strided_selection(node, full_syntax=True).ranges


def ignored_slice_options(hazard_id: str, name: str) -> Hazard:
    return Hazard(
        id=hazard_id,
        name=name,
        condition="STRIDED_SLICE has an ellipsis, a new axis or the offset option.",
        effect="They are ignored: entry i slices axis i from begin to end, and other elements are selected.",
        advice="Write the slice with one plain entry per axis, and add axes with RESHAPE.",
        applies=_misreads_slice,
    )


def _may_be_out_of_range(node: Node) -> bool:
    indexes = node.input(1).data
    return indexes is None or bool(np.any((indexes < 0) | (indexes >= node.input().shape[gather_axes(node)[0]])))


def unchecked_gather(hazard_id: str, name: str) -> Hazard:
    return Hazard(
        id=hazard_id,
        name=name,
        condition="An index of GATHER is negative, or beyond its axis.",
        effect="The kernel copies whatever memory the index points at.",
        advice="Keep the indexes inside the axis.",
        applies=_may_be_out_of_range,
        harm=Harm.FATAL_INPUTS,
    )


def _exceeds_its_axis(node: Node, inputs: Sequence[Array | None]) -> bool:
    indexes = np.asarray(inputs[1])
    return bool(np.any((indexes < 0) | (indexes >= node.input().shape[: indexes.shape[-1]])))


def gather_nd_wrong_row(hazard_id: str, name: str) -> Hazard:
    return Hazard(
        id=hazard_id,
        name=name,
        condition="An index of GATHER_ND is outside its own axis, but points into the tensor.",
        effect="Only the total offset is checked, so the slice comes from another row.",
        advice="Keep each index inside its axis.",
        applies=lambda node: (indexes := node.input(1).data) is None or _exceeds_its_axis(node, [None, indexes]),
        trigger=_exceeds_its_axis,
    )
