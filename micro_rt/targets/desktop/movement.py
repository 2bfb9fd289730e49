"""Desktop TFLite's data-movement operators.

They take more types than TFLM's, accept computed shape operands throughout, and work out their output shapes. A model
that declares other shapes than those, or that the desktop would refuse as it loads, is not modelled.
"""

from dataclasses import replace
from functools import partial

from micro_kernels.operators.gathering import GatherNdParams
from micro_rt.operators import gathering, joining, padding, rearranging, slicing
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.operands import integers, require_shape
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.targets import movement
from micro_rt.targets.checks import has_options, input_rank, input_type, when
from micro_rt.targets.desktop.common import ALL_TYPES, INDEX_TYPES, KEEPS_QUANTIZATION, has_one_axis, movement_entry
from micro_rt.targets.table import Check, Support
from micro_rt.targets.tflm import movement as tflm
from micro_rt.targets.tflm.common import symmetric_int16
from micro_rt.targets.tflm.joining import keeps_quantization

_NUMBERS = "float32 int8 uint8 int16 int32 int64"
_BLOCKS = "float32 int8 uint8 int32 int64"


def _has_no_activation(node: Node) -> None:
    modelled_only_if(node.options["fused_activation_function"] == "NONE", "the operator has a fused activation")


def _ranks_differ_by_one(node: Node) -> None:
    whole, pieces = (node.output, node.inputs) if node.name == "PACK" else (node.input(), node.outputs)
    modelled_only_if(
        all(each and each.rank == whole.rank - 1 for each in pieces), f"each part must have one axis fewer than {whole}"
    )


def _sizes_match_outputs(node: Node) -> None:
    sizes, (axis,) = integers(node, 1), integers(node, 2, 1)
    lengths = [each.shape[axis] for each in node.outputs]
    modelled_only_if(
        sizes.count(-1) <= 1 and all(size in (-1, length) for size, length in zip(sizes, lengths, strict=True)),
        f"split sizes and output lengths differ: {sizes}, {lengths}",
    )


def _one_entry_per_axis(node: Node) -> None:
    require_shape(node.input(1), [node.input().rank])


def _lengths_known_at_load(node: Node) -> None:
    undefined_unless(
        not node.options["offset"] or node.input(2).is_constant or not node.input(3).is_constant,
        "with the offset option the kernel reads the lengths at load time, before they are computed",
    )


def _has_five_entries_at_most(node: Node) -> None:
    added = node.options["new_axis_mask"].bit_count()
    modelled_only_if(node.input().rank + added <= 5, f"{node.input()} with {added} new axes has more than 5")


def _paddings_are_pairs(node: Node) -> None:
    require_shape(node.input(1), (node.input().rank, 2))


def _block_per_axis(node: Node) -> None:
    axes = node.input().rank - 2
    require_shape(node.input(1), [axes])
    require_shape(node.input(2), [axes, 2])


def _per_tensor_or_per_row(node: Node) -> None:
    table = node.input(1)
    per_row = table.quantization and table.quantization.axis == 0 and table.scales.size == table.shape[0]
    modelled_only_if(
        table.scales.size <= 1 or (per_row and node.output.type == "float32"), f"{table} has several scales"
    )


def _has_one_scale(node: Node) -> None:
    modelled_only_if(node.input(1).scales.size <= 1, f"{node.input(1)} has several scales")


_QUANTIZED = "int8 uint8 int16"
_PAD = movement_entry(
    padding.configure_pad,
    ALL_TYPES,
    input_rank(0, 0, 5),
    _paddings_are_pairs,
    movement.single_pad_value,
    when(_QUANTIZED, tflm.pad_value_matches_output),
    symmetric_int16,
    operands=(1,),
)
_GATHER = movement_entry(gathering.configure_gather, ALL_TYPES).tuned(
    index_types="int16 int32 int64", checked=True, resizes=True
)
_GATHER_ND = movement_entry(gathering.configure_gather_nd, ALL_TYPES).tuned(index_types=INDEX_TYPES, resizes=True)
_SPACE_BATCH = movement_entry(
    rearranging.configure_space_batch, ALL_TYPES, _block_per_axis, *KEEPS_QUANTIZATION, operands=(1, 2)
)


def _slice(*needs: Check, refusal: Check) -> Support:
    return movement_entry(
        slicing.configure_slice,
        ALL_TYPES,
        *needs,
        tflm.begin_and_size_are_vectors,
        _one_entry_per_axis,
        operands=(1, 2),
        refusal=refusal,
    ).tuned(resizes=True)


def _strided_slice(*needs: Check) -> Support:
    entry = movement_entry(
        slicing.configure_strided_slice, ALL_TYPES, *needs, tflm.begin_and_size_are_vectors, operands=(1, 2, 3)
    )
    return replace(entry, checks=(_lengths_known_at_load,)).tuned(full_syntax=True, resizes=True)


def _configure_partly_checked_gather(node: Node) -> Call:
    """Only the end of the whole tensor is checked, which an index into an earlier batch does not reach."""
    return _GATHER.configure(node, checked=not node.options["batch_dims"])


def _lookup(scales: Check) -> Support:
    return movement_entry(
        gathering.configure_embedding_lookup,
        _NUMBERS,
        input_rank(0, 1),
        tflm.table_matches_output,
        scales,
        main_input=1,
    ).tuned(scale_per_row=True)


LITERT = {
    "CONCATENATION": movement_entry(
        joining.configure_join, ALL_TYPES, _has_no_activation, when("int8 uint8", keeps_quantization), symmetric_int16
    ),
    "PACK": movement_entry(joining.configure_join, _NUMBERS, _ranks_differ_by_one, keeps_quantization),
    "UNPACK": movement_entry(
        joining.configure_unpack, "float32 int8 uint8 int16 int32 bool", _ranks_differ_by_one, keeps_quantization
    ),
    "SPLIT": movement_entry(
        joining.configure_split, _NUMBERS, input_type(0, "int32"), operands=(0,), main_input=1
    ).tuned(counts_by_option=True),
    "SPLIT_V": movement_entry(
        joining.configure_split,
        _NUMBERS,
        input_type(2, "int32"),
        input_rank(1, 1),
        _sizes_match_outputs,
        operands=(1, 2),
    ).tuned(counts_by_option=True),
    "SLICE": _slice(refusal=partial(slicing.require_inside, outcome=refused_unless)),
    "STRIDED_SLICE": _strided_slice(),
    "DYNAMIC_UPDATE_SLICE": movement_entry(
        slicing.configure_dynamic_update_slice, ALL_TYPES, input_type(2, INDEX_TYPES), tflm.update_fits
    ),
    "REVERSE_V2": movement_entry(
        slicing.configure_reverse,
        ALL_TYPES,
        input_rank(1, 1),
        input_type(1, "int32"),
        operands=(1,),
        refusal=movement.adjacent_axes,
    ).tuned(resizes=True),
    "PAD": _PAD,
    "PADV2": _PAD,
    "MIRROR_PAD": movement_entry(
        padding.configure_mirror_pad,
        ALL_TYPES,
        tflm.paddings_match_rank,
        *KEEPS_QUANTIZATION,
        operands=(1,),
        refusal=has_options(),
    ),
    "GATHER": _GATHER,
    "GATHER_ND": _GATHER_ND.tuned(params=GatherNdParams(refuses_negative=True, refuses_large=True)),
    "EMBEDDING_LOOKUP": _lookup(_per_tensor_or_per_row),
    "TRANSPOSE": movement_entry(
        rearranging.configure_transpose,
        ALL_TYPES,
        input_rank(0, 1, 6),
        input_type(1, "int32"),
        _one_entry_per_axis,
        operands=(1,),
    ).tuned(negative_axes=True),
    "DEPTH_TO_SPACE": movement_entry(rearranging.configure_space_depth, _BLOCKS),
    "SPACE_TO_DEPTH": movement_entry(rearranging.configure_space_depth, _BLOCKS),
    "BATCH_TO_SPACE_ND": _SPACE_BATCH,
    "SPACE_TO_BATCH_ND": _SPACE_BATCH,
}

_FEWER_TYPES = {
    "SPLIT": "float32 int8 uint8 int16 int32",
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD", "BATCH_TO_SPACE_ND", "SPACE_TO_BATCH_ND"), _NUMBERS),
}

TFLITE_2_14 = {
    **{name: replace(LITERT[name], types=types) for name, types in _FEWER_TYPES.items()},
    "SLICE": _slice(input_rank(0, 0, 5), refusal=slicing.require_inside),
    "STRIDED_SLICE": _strided_slice(_has_five_entries_at_most),
    "DYNAMIC_UPDATE_SLICE": replace(
        LITERT["DYNAMIC_UPDATE_SLICE"], types="float32 int8 int32 int64 bool", checks=(input_type(2, "int32"),)
    ),
    "REVERSE_V2": replace(LITERT["REVERSE_V2"], checks=(has_one_axis,)),
    "GATHER": replace(_GATHER, configure=_configure_partly_checked_gather),
    "GATHER_ND": replace(
        _GATHER_ND,
        types=_NUMBERS,
        hazards=(movement.gather_nd_wrong_row("tflite-gather-nd-index", "tflite-gather-nd-reads-wrong-row"),),
    ).tuned(params=GatherNdParams(refuses_negative=True)),
    "EMBEDDING_LOOKUP": replace(_lookup(_has_one_scale), types="float32 int8 uint8"),
}
