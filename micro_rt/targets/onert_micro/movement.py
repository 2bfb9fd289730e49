"""onert-micro's operators that slice, pad, gather and transpose."""

from collections.abc import Callable
from functools import partial

from micro_kernels.operators.gathering import GatherNdParams
from micro_kernels.status import Status
from micro_rt.operators import gathering, padding, rearranging, slicing
from micro_rt.operators.computed_operands import with_dynamic_operands
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets import movement
from micro_rt.targets.checks import has_options, input_rank, input_type, same_quantization, same_type, when
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.onert_micro.common import needs_options
from micro_rt.targets.table import Check, Support

_GATHERED = "float32 int8 int32"

_with_wrong_status: Callable[..., Support] = partial(Support, other_types=Status.UNSUPPORTED_ACTIVATION)
"""An entry whose kernel reports an unsupported type as an unsupported activation."""


def _int32_inputs(*positions: int) -> tuple[Check, ...]:
    return tuple(input_type(position, "int32") for position in positions)


def _can_be_padded(node: Node) -> None:
    x = node.input()
    refused_unless(x.rank <= 5, f"{x} has more than 5 axes", Status.UNSUPPORTED_TYPE)
    undefined_unless(node.optional(2) is None, "the kernel uses the first byte of input 2 as a pointer")


def _has_scales(node: Node) -> None:
    undefined_unless(
        node.input().scales.size and node.output.scales.size,
        "a scale is missing: the check dereferences a null pointer",
    )


def _one_entry_per_axis(node: Node) -> None:
    x, order = node.input(), node.input(1)
    refused_unless((order.shape or (1,)) == (max(x.rank, 1),), f"{order} must hold one entry for each axis of {x}")


def _shrinks_by_block(node: Node) -> None:
    x, y, block = node.input(), node.output, node.options["block_size"]
    refused_unless(
        block > 0 and x.shape[1:3] == tuple(block * extent for extent in y.shape[1:3]),
        f"{x} with block size {block} does not give {y}",
    )


def _output_has_rank_3_or_4(node: Node) -> None:
    refused_unless(node.output.rank in (3, 4), f"the output must have rank 3 or 4, not {node.output}")


_DROPPED_STATUS = Hazard(
    id="onert-gather-nd-status",
    name="gather-nd-error-ignored",
    condition="An index of GATHER_ND points outside the tensor.",
    effect="The kernel stops, its error status is ignored, and the rest of the output is never written.",
    advice="Keep each index inside its axis.",
    applies=lambda node: not node.input(1).is_constant,
    harm=Harm.FATAL_INPUTS,
)

_SPACE_BATCH = Support(
    with_dynamic_operands(rearranging.configure_space_batch, 1, 2),
    "float32",
    checks=(same_type, *_int32_inputs(1, 2), _output_has_rank_3_or_4, input_rank(0, 3, 4)),
)

OPERATORS = {
    "SLICE": _with_wrong_status(
        with_dynamic_operands(slicing.configure_slice, 1, 2),
        "float32 int32 int64",
        checks=(same_type, *_int32_inputs(1, 2), input_rank(1, 0, 1), input_rank(2, 0, 1), input_rank(0, 0, 5)),
        run_checks=(movement.rank_at_most_5,),
    ),
    "STRIDED_SLICE": _with_wrong_status(
        with_dynamic_operands(slicing.configure_strided_slice, 1, 2, 3),
        "float32 int8 int32",
        checks=(same_type, *_int32_inputs(1, 2, 3)),
        run_checks=(needs_options, movement.rank_at_most_5),
        hazards=(movement.ignored_slice_options("Q20-slice", "onert-strided-slice-options-ignored"),),
    ),
    "PAD": Support(
        with_dynamic_operands(padding.configure_pad, 1),
        "float32",
        checks=(same_type, *_int32_inputs(1), movement.single_pad_value),
        run_checks=(_can_be_padded,),
    ),
    "GATHER": _with_wrong_status(
        gathering.configure_gather,
        _GATHERED,
        checks=(
            same_type,
            has_options(Status.UNKNOWN_ERROR),
            *_int32_inputs(1),
            input_type(0, _GATHERED),
            when("int8", _has_scales, same_quantization),
            gathering.gather_axes,
        ),
        run_checks=(needs_options,),
        hazards=(movement.unchecked_gather("onert-gather-index", "onert-gather-index-unchecked"),),
    ),
    "GATHER_ND": _with_wrong_status(
        gathering.configure_gather_nd,
        "float32",
        checks=(same_type, *_int32_inputs(1), input_type(0, "float32"), movement.valid_index_depth),
        hazards=(
            _DROPPED_STATUS,
            movement.gather_nd_wrong_row("onert-gather-nd-index", "onert-gather-nd-reads-wrong-row"),
        ),
    ).tuned(params=GatherNdParams(checked=False)),
    "TRANSPOSE": _with_wrong_status(
        with_dynamic_operands(rearranging.configure_transpose, 1),
        "float32",
        checks=(*_int32_inputs(1), _one_entry_per_axis),
        run_checks=(movement.rank_at_most_5,),
    ),
    "SPACE_TO_DEPTH": Support(
        rearranging.configure_space_depth, "float32 int8", checks=(same_type, needs_options, _shrinks_by_block)
    ),
    "BATCH_TO_SPACE_ND": _SPACE_BATCH,
    "SPACE_TO_BATCH_ND": _SPACE_BATCH,
}
