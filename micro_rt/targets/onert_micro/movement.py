"""onert-micro's operators that slice, pad, gather and transpose."""

from collections.abc import Callable
from functools import partial

from micro_kernels.operators.gathering import GatherNdParams
from micro_kernels.status import Status
from micro_rt.model.builder import build, layer, tensor
from micro_rt.model.graph import Model
from micro_rt.operators import gathering, padding, rearranging, slicing
from micro_rt.operators.computed_operands import settled
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets import movement
from micro_rt.targets.checks import has_options, input_rank, input_type, same_quantization, same_type, when
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.common import reads_options
from micro_rt.targets.table import Check, Support

_GATHERED = "float32 int8 int32"

_misreporting: Callable[..., Support] = partial(Support, other_types=Status.UNSUPPORTED_ACTIVATION)
"""An entry whose kernel reports an unsupported type as an unsupported activation."""


def _int32_inputs(*positions: int) -> tuple[Check, ...]:
    return tuple(input_type(position, "int32") for position in positions)


def _can_be_padded(node: Node) -> None:
    x = node.input()
    refused_unless(x.rank <= 5, f"{x} has more than 5 axes", Status.UNSUPPORTED_TYPE)
    undefined_unless(node.optional(2) is None, "it takes the first byte of its third input for a pointer")


def _has_scales(node: Node) -> None:
    undefined_unless(
        node.input().scales.size and node.output.scales.size, "it has no scale, and the check follows the null pointer"
    )


def _one_entry_per_axis(node: Node) -> None:
    x, order = node.input(), node.input(1)
    refused_unless((order.shape or (1,)) == (max(x.rank, 1),), f"{order} must hold one entry for each axis of {x}")


def _shrinks_by_block(node: Node) -> None:
    x, y, block = node.input(), node.output, node.options["block_size"]
    refused_unless(
        block > 0 and x.shape[1:3] == tuple(block * extent for extent in y.shape[1:3]),
        f"{y} is not {x} in blocks of {block}",
    )


def _writes_an_image(node: Node) -> None:
    refused_unless(node.output.rank in (3, 4), f"its output needs rank 3 to 4: {node.output}")


def _dropped_status_example() -> Model:
    return build(layer("GATHER_ND", [tensor("float32", (2,)), tensor("int32", (1, 1))], tensor("float32", (1,))))


_DROPPED_STATUS = Hazard(
    id="onert-gather-nd-status",
    name="gather-nd-error-ignored",
    condition="An index of GATHER_ND points outside the tensor.",
    effect="The kernel stops, its status is dropped, and the rest of the output is never written.",
    advice="Keep each index inside its axis.",
    applies=lambda node: not node.input(1).is_constant,
    example=_dropped_status_example,
    harm=Harm.FATAL_INPUTS,
    example_inputs=([1, 2], [[2]]),
)

_BATCH_BLOCKS = Support(
    settled(rearranging.configure_space_batch, 1, 2),
    "float32",
    checks=(same_type, *_int32_inputs(1, 2), _writes_an_image, input_rank(0, 3, 4)),
)

OPERATORS = {
    "SLICE": _misreporting(
        settled(slicing.configure_slice, 1, 2),
        "float32 int32 int64",
        checks=(same_type, *_int32_inputs(1, 2), input_rank(1, 0, 1), input_rank(2, 0, 1), input_rank(0, 0, 5)),
        run_checks=(movement.rank_at_most_5,),
    ),
    "STRIDED_SLICE": _misreporting(
        settled(slicing.configure_strided_slice, 1, 2, 3),
        "float32 int8 int32",
        checks=(same_type, *_int32_inputs(1, 2, 3)),
        run_checks=(reads_options, movement.rank_at_most_5),
        hazards=(movement.ignored_slice_options("Q20-slice", "onert-strided-slice-options-ignored"),),
    ),
    "PAD": Support(
        settled(padding.configure_pad, 1),
        "float32",
        checks=(same_type, *_int32_inputs(1), movement.single_pad_value),
        run_checks=(_can_be_padded,),
    ),
    "GATHER": _misreporting(
        gathering.configure_gather,
        _GATHERED,
        checks=(
            same_type,
            has_options(Status.UNKNOWN_ERROR),
            *_int32_inputs(1),
            input_type(0, _GATHERED),
            when("int8", _has_scales, same_quantization),
            movement.valid_gather_axes,
        ),
        run_checks=(reads_options,),
        hazards=(movement.unchecked_gather("onert-gather-index", "onert-gather-index-unchecked"),),
    ),
    "GATHER_ND": _misreporting(
        gathering.configure_gather_nd,
        "float32",
        checks=(same_type, *_int32_inputs(1), input_type(0, "float32"), movement.valid_index_depth),
        hazards=(
            _DROPPED_STATUS,
            movement.gather_nd_wrong_row("onert-gather-nd-index", "onert-gather-nd-reads-wrong-row"),
        ),
    ).tuned(params=GatherNdParams(checked=False)),
    "TRANSPOSE": _misreporting(
        settled(rearranging.configure_transpose, 1),
        "float32",
        checks=(*_int32_inputs(1), _one_entry_per_axis),
        run_checks=(movement.rank_at_most_5,),
    ),
    "SPACE_TO_DEPTH": Support(
        rearranging.configure_space_depth, "float32 int8", checks=(same_type, reads_options, _shrinks_by_block)
    ),
    "BATCH_TO_SPACE_ND": _BATCH_BLOCKS,
    "SPACE_TO_BATCH_ND": _BATCH_BLOCKS,
}
