"""TFLM's operators that slice, pad, gather and rearrange."""

from dataclasses import replace

import numpy as np

from micro_kernels.operators.gathering import GatherNdParams
from micro_kernels.primitives.arrays import Array
from micro_rt.operators import gathering, padding, rearranging, slicing
from micro_rt.operators.call import Call
from micro_rt.operators.computed_operands import with_dynamic_operands
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless, undefined_unless
from micro_rt.targets import movement
from micro_rt.targets.advice import FIXED_BATCH
from micro_rt.targets.checks import (
    arity,
    constant_input,
    input_rank,
    input_type,
    require_same_quantization,
    same_type,
    when,
)
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support

_SLICED = "float32 int8 int16 int32 bool"
_REVERSED = "float32 int8 uint8 int16 int32 int64 bool"
_GATHERED = "float32 int8"
_GATHER_OPERANDS = (arity(2), input_type(0, _GATHERED), input_type(1, "int32"))
_BLOCK_TYPES = "float32 int8"


def begin_and_size_are_vectors(node: Node) -> None:
    begin, size = node.input(1), node.input(2)
    refused_unless(begin.rank == 1 and begin.shape == size.shape, f"{begin} and {size} must be vectors of one length")


def indexes_are_constant(node: Node) -> None:
    for position in range(1, len(node.inputs)):
        constant_input(position)(node)


def _slice_shape_matches(node: Node) -> None:
    if node.input(3).size >= node.input().rank:
        refused_unless(all(_as_int32(node, 3)[: node.input().rank]), "a stride is 0 (read as int32)")
    shape = slicing.strided_selection(node, full_syntax=False).shape
    refused_unless(
        list(node.output.shape) == shape,
        f"the slice has shape {shape} (ellipses, new axes and offset are ignored), but the output is {node.output}",
    )


def update_fits(node: Node) -> None:
    x, update, start = node.input(0), node.input(1), node.input(2)
    refused_unless(start.shape == (x.rank,), f"{start} must hold one index for each axis of {x}")
    refused_unless(
        (update.type, update.rank) == (x.type, x.rank) and all(map(int.__le__, update.shape, x.shape)),
        f"the update {update} does not fit into {x}",
    )


def _has_enough_axes(node: Node) -> None:
    refused_unless(node.input(1).size <= node.input().rank, f"{node.input()} has fewer than {node.input(1).size} axes")


def _configure_reverse(node: Node) -> Call:
    movement.adjacent_axes(node)
    return slicing.configure_reverse(node)


def _padded_shape_matches(node: Node) -> None:
    x, paddings, y = node.input(0), node.input(1), node.output
    refused_unless(paddings.size == 2 * y.rank, f"{paddings} must hold two widths for each axis of {y}")
    widths = _as_int32(node, 1).reshape(-1, 2)
    refused_unless(
        x.rank != y.rank or np.array_equal(x.shape + widths.sum(axis=1), y.shape),
        f"{x} with the paddings {widths.tolist()} (read as int32) does not give {y}",
    )


def pad_value_matches_output(node: Node) -> None:
    y = node.output
    if value := node.optional(2):
        require_same_quantization(value, y)
    else:
        limits = np.iinfo(y.dtype)
        refused_unless(limits.min <= y.zero_point <= limits.max, f"the zero point {y.zero_point} is outside {y.type}")


def paddings_match_rank(node: Node) -> None:
    x, paddings = node.input(0), node.input(1)
    refused_unless(paddings.rank == 2 and paddings.shape[0] == x.rank, f"{paddings} needs a row for each axis of {x}")


def _dequantizes(node: Node) -> bool:
    return (node.input(1).type, node.output.type) == ("int8", "float32")


def table_matches_output(node: Node) -> None:
    table, y = node.input(1), node.output
    refused_unless(table.rank >= 2, f"the table must have rank 2 or more, not {table}")
    refused_unless(table.type == y.type or _dequantizes(node), f"table and output types differ: {table}, {y}")
    refused_unless(
        not (_dequantizes(node) and table.zero_point), f"the table needs zero point 0, not {table.zero_point}"
    )


def _permutation_in_range(node: Node) -> None:
    x, order = node.input(), node.constant(1)
    reason = f"the permutation {order.tolist()} must name each axis of {x}, counting from 0"
    refused_unless(order.shape == (x.rank,), reason)
    refused_unless(all(0 <= axis < x.rank for axis in _as_int32(node, 1)), reason)


def _as_int32(node: Node, position: int) -> Array:
    """A constant's bytes as a kernel reads them that does not look at its type."""
    values = node.constant(position)
    undefined_unless(values.itemsize >= 4, f"{node.input(position)} is read as int32, past its end")
    return np.frombuffer(values.tobytes(), "<i4", values.size)


def block_is_positive(node: Node) -> None:
    refused_unless(node.options["block_size"] > 0, f"the block size {node.options['block_size']} must be positive")


def _divides_into_blocks(node: Node) -> None:
    x, block = node.input(), node.options["block_size"]
    if node.name == "SPACE_TO_DEPTH":
        divides = x.shape[1] % block == x.shape[2] % block == 0
    else:
        divides = x.shape[3] % block**2 == 0
    refused_unless(divides, f"{x} does not divide into blocks of {block} by {block}")


_SCALE_PER_ROW = Hazard(
    id="tflm-embedding-scales",
    name="embedding-per-row-scales-ignored",
    condition="EMBEDDING_LOOKUP dequantizes a table that has a scale per row.",
    effect="The first row's scale is used for all rows.",
    advice="Quantize the table with one scale.",
    applies=lambda node: _dequantizes(node) and np.unique(node.input(1).scales).size > 1,
)

_UNSET_PADDING = Hazard(
    id="tflm-space-to-batch-padding",
    name="space-to-batch-padding-uninitialised",
    condition="SPACE_TO_BATCH_ND pads its input.",
    effect="Each byte of the padding comes from a parameter that is never initialised.",
    advice="Pad with a PAD before it, or convert a dilated convolution as one CONV_2D.",
    applies=lambda node: node.output.size > node.input().size,
    harm=Harm.UNDEFINED,
)

_OPEN_BATCH = Hazard(
    id="tflm-dilated-open-batch",
    name="dilated-conv-with-open-batch-size",
    condition="A dilated convolution was converted with an open batch size, to SPACE_TO_BATCH_ND, a plain convolution"
    " and BATCH_TO_SPACE_ND whose tensors are declared with too few batches.",
    effect="TFLM runs it without an error, but computes only the first phase of the dilation. The other outputs are"
    " whatever the arena held.",
    advice=f"{FIXED_BATCH}. The converter then writes one dilated convolution.",
    applies=rearranging.lacks_batches,
    harm=Harm.UNDEFINED,
)

_WIDE_INDEXES = Hazard(
    id="tflm-int64-indexes",
    name="int64-indexes-read-as-int32",
    condition="The permutation of a TRANSPOSE, or the bounds of a STRIDED_SLICE, are int64 and have several entries.",
    effect="They are read as int32, so every second entry is the upper half of the one before it.",
    advice="Store them as int32.",
    applies=lambda node: any(each and each.type == "int64" and each.size > 1 for each in node.inputs[1:]),
    harm=Harm.UNDEFINED,
)

_MIRROR_MODE = Hazard(
    id="tflm-mirror-pad-options",
    name="mirror-pad-without-options-is-symmetric",
    condition="A MIRROR_PAD has no options table.",
    effect="It repeats the edge, as the mode SYMMETRIC does, although the schema's default is REFLECT.",
    advice="Store the options table, even if it is empty.",
    applies=lambda node: not node.operator.has_options and node.output.size > node.input().size,
)

_PAD = Support(
    padding.configure_pad,
    "float32 int8 int16 int32",
    checks=(
        arity(2, 3),
        same_type,
        input_rank(0, 0, 5),
        movement.single_pad_value,
        constant_input(1),
        _padded_shape_matches,
        when("int8", pad_value_matches_output),
    ),
)
_SPACE_DEPTH = Support(
    rearranging.configure_space_depth,
    _BLOCK_TYPES,
    checks=(
        arity(1),
        input_rank(0, 4),
        same_type,
        input_type(0, _BLOCK_TYPES),
        block_is_positive,
        _divides_into_blocks,
    ),
)
_SPACE_BATCH = Support(
    with_dynamic_operands(rearranging.configure_space_batch, 1, 2),
    _BLOCK_TYPES,
    checks=(arity(3), input_rank(0, 3, 4), same_type),
    hazards=(_OPEN_BATCH,),
)

OPERATORS = {
    "SLICE": Support(
        with_dynamic_operands(slicing.configure_slice, 1, 2),
        _SLICED,
        checks=(arity(3),),
        run_checks=(input_type(1, "int32 int64"), movement.rank_at_most_5),
        asserts=(begin_and_size_are_vectors,),
    ),
    "STRIDED_SLICE": Support(
        slicing.configure_strided_slice,
        _SLICED,
        checks=(arity(4), input_rank(0, 0, 4), indexes_are_constant, _slice_shape_matches),
        hazards=(
            movement.ignored_slice_options("tflm-slice-options", "tflm-strided-slice-options-ignored"),
            _WIDE_INDEXES,
        ),
    ),
    "DYNAMIC_UPDATE_SLICE": Support(
        slicing.configure_dynamic_update_slice,
        "float32 int8 int16 int32",
        checks=(arity(3), input_type(2, "int32 int64"), update_fits),
    ),
    "REVERSE_V2": Support(
        with_dynamic_operands(_configure_reverse, 1),
        _REVERSED,
        checks=(
            arity(2),
            input_rank(1, 1),
            input_rank(0, 0, 6),
            _has_enough_axes,
            input_type(0, _REVERSED),
            input_type(1, "int32"),
            same_type,
        ),
    ),
    "PAD": _PAD,
    "PADV2": _PAD,
    "MIRROR_PAD": Support(
        with_dynamic_operands(padding.configure_mirror_pad, 1),
        "float32 int8",
        checks=(paddings_match_rank,),
        hazards=(_MIRROR_MODE,),
    ),
    "GATHER": Support(gathering.configure_gather, _GATHERED, checks=(*_GATHER_OPERANDS, gathering.gather_axes)).tuned(
        checked=True, resizes=True
    ),
    "GATHER_ND": Support(
        gathering.configure_gather_nd,
        _GATHERED,
        checks=(*_GATHER_OPERANDS, input_rank(0, 1, 8), input_rank(1, 1, 8), movement.valid_index_depth),
        hazards=(movement.gather_nd_wrong_row("tflm-gather-nd-index", "tflm-gather-nd-reads-wrong-row"),),
    ).tuned(params=GatherNdParams(), resizes=True),
    "EMBEDDING_LOOKUP": Support(
        gathering.configure_embedding_lookup,
        _GATHERED,
        checks=(arity(2), input_rank(0, 1), input_type(0, "int32"), input_type(1, _GATHERED), table_matches_output),
        main_input=1,
        hazards=(_SCALE_PER_ROW,),
    ),
    "TRANSPOSE": Support(
        rearranging.configure_transpose,
        "float32 int8 int16",
        checks=(arity(2), input_rank(0, 0, 5), same_type, indexes_are_constant, _permutation_in_range),
        hazards=(_WIDE_INDEXES,),
    ),
    "DEPTH_TO_SPACE": _SPACE_DEPTH,
    "SPACE_TO_DEPTH": _SPACE_DEPTH,
    "BATCH_TO_SPACE_ND": _SPACE_BATCH,
    "SPACE_TO_BATCH_ND": replace(_SPACE_BATCH, hazards=(_OPEN_BATCH, _UNSET_PADDING)),
}
