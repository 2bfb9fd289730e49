"""How the desktop runtimes make their table entries, most of them from TFLM's."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TypeVar

from micro_kernels.status import Status
from micro_rt.errors import NotModelledError, StatusError, UndefinedResultError
from micro_rt.model.graph import Model
from micro_rt.operators.call import Call
from micro_rt.operators.computed_operands import with_dynamic_operands
from micro_rt.operators.node import Node
from micro_rt.operators.operands import broadcasts, highest_rank
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.targets.advice import FIXED_BATCH
from micro_rt.targets.checks import arity, same_quantization, same_type, when
from micro_rt.targets.table import Check, Support
from micro_rt.targets.tflm.common import symmetric_int16
from micro_rt.targets.tflm.loading import all_tensors

T = TypeVar("T")

_COMMON_TYPES = ("float32", "int8", "uint8", "int16", "int32", "int64", "bool")
_WITH_WEIGHTS = ("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "EMBEDDING_LOOKUP")
ALL_TYPES = "float32 int8 uint8 int16 int32 int64 bool"
INDEX_TYPES = "int32 int64"
KEEPS_QUANTIZATION = (when("int8 uint8 int16", same_quantization), symmetric_int16)


def inherit(entry: Support) -> Support:
    """TFLM's arithmetic without its hazards and refusals.

    Desktop TFLite takes more types than TFLM and computes output shapes itself. So where TFLM refuses or goes out of
    bounds, the desktop's behaviour is unknown: that is not modelled, unless an entry adds its own checks.
    """
    return Support(
        not_modelled_on_failure(entry.configure),
        entry.types,
        checks=tuple(map(not_modelled_on_failure, entry.checks)),
        main_input=entry.main_input,
        other_types=NotModelledError,
        run_checks=tuple(map(not_modelled_on_failure, entry.run_checks)),
    )


def quantized_axis_in_range(node: Node) -> None:
    """Converters of 2019 gave a depthwise layer's bias the quantized axis of its weights. TFLM ignores it."""
    for each in (*node.inputs, *node.outputs):
        if each and each.quantization and each.scales.size and each.rank:
            refused_unless(
                0 <= each.quantization.axis < each.rank,
                f"{each} is quantized along axis {each.quantization.axis}, which is out of range. "
                "Convert the model again with a newer converter, or use the target tflm",
            )


def has_scalar_quantization(node: Node) -> None:
    """Only weights and biases may have several scales. Other kernels then take the scale and the zero point for 0."""
    if node.name not in ("QUANTIZE", "DEQUANTIZE"):
        for each in (*(() if node.name in _WITH_WEIGHTS else node.inputs), *node.outputs):
            modelled_only_if(not each or each.scales.size <= 1, f"{each} has several scales")


def zero_points_match_scales(model: Model) -> None:
    """TFLM takes the first zero point for all channels, and its own tool for shrinking a model drops the others."""
    for tensor in (each for each in all_tensors(model) if each.scales.size):
        refused_unless(
            tensor.scales.size == tensor.zero_points.size,
            f"tensor {tensor.name!r} has {tensor.scales.size} scales, but {tensor.zero_points.size} zero points. "
            "If tflm_model_transforms has shrunk the model, use the original, or the target tflm",
        )


def nothing_is_compressed(model: Model) -> None:
    """Only TFLM reads the compression metadata. A buffer that is too short for its tensor is noticed."""
    for tensor in all_tensors(model):
        if tensor.compression:
            outcome = refused_unless if tensor.compression.indexes.size < tensor.nbytes else modelled_only_if
            outcome(False, f"tensor {tensor.name!r} is compressed for TFLM. Use the model from before compression")


def variables_have_no_values(model: Model) -> None:
    for tensor in (each for each in all_tensors(model) if each.is_variable):
        refused_unless(not tensor.is_constant, f"the variable {tensor.name!r} has stored values")


def shapes_are_fixed(model: Model) -> None:
    for tensor in all_tensors(model):
        refused_unless(not tensor.open_axes, f"tensor {tensor.name!r} has -1 in its shape. {FIXED_BATCH}")


def unsupported(entry: Support) -> Support:
    """For an operator that a version's resolver of reference kernels leaves out."""

    def refuse(node: Node) -> None:
        raise StatusError("this version has no reference kernel for the operator", Status.UNSUPPORTED_OP)

    return Support(entry.configure, "", checks=(refuse,))


def not_modelled_on_failure(function: Callable[..., T]) -> Callable[..., T]:
    @wraps(function)
    def guarded(node: Node, **settings: object) -> T:
        try:
            return function(node, **settings)
        except (StatusError, UndefinedResultError) as error:
            raise NotModelledError(str(error)) from None

    return guarded


def _keeps_shape(node: Node) -> None:
    modelled_only_if(
        node.input().shape == node.output.shape, f"input and output shapes differ: {node.input()}, {node.output}"
    )


def shape_preserving(configure: Callable[..., Call], types: str, *checks: Check) -> Support:
    """An operator of one input, whose output is given that input's shape whatever the model declares."""
    return Support(
        configure,
        types,
        checks=(arity(1), not_modelled_on_failure(same_type), _keeps_shape, *checks),
        other_types=NotModelledError,
    )


def _keeps_output_rank(node: Node) -> None:
    """Desktop TFLite computes the output's shape itself."""
    rank = max(each.rank for each in node.inputs if each)
    modelled_only_if(node.output.rank == rank, f"the runtime resizes the output {node.output} to rank {rank}")


def with_types(entry: Support, types: str) -> Support:
    """TFLM's entry, for these types. The other common types are refused, and the rare ones are not modelled."""
    inherited = inherit(entry)

    def has_kernel(node: Node) -> None:
        found = node.input(entry.main_input).type
        reason = f"unsupported type {found}; expected {', '.join(types.split())}"
        refused_unless(found in types.split() or found not in _COMMON_TYPES, reason, Status.UNSUPPORTED_TYPE)

    checks, run_checks = (has_kernel, *inherited.checks), (*inherited.run_checks, _keeps_output_rank)
    return replace(inherited, types=types, checks=checks, run_checks=run_checks)


def has_scales(node: Node) -> None:
    modelled_only_if(node.input().scales.size, "int16 without quantization uses a separate kernel")


def broadcasting_up_to(rank: int, entry: Support, *, pads_shapes: bool = False, unless: str = "") -> Support:
    """The same entry, aborting on a broadcast of more axes ``unless`` the type is this one.

    With ``pads_shapes``, inputs that differ only in leading axes of size 1 do not count as a broadcast.
    """

    def check(node: Node) -> None:
        differ = broadcasts(node) if pads_shapes else len({each.shape for each in node.inputs if each}) > 1
        undefined_unless(
            not differ or highest_rank(node) <= rank or node.input().type == unless,
            f"the kernel aborts on a broadcast of more than {rank} axes",
        )

    return replace(entry, run_checks=(*entry.run_checks, check))


def movement_entry(
    configure: Callable[..., Call],
    types: str,
    *needs: Check,
    operands: tuple[int, ...] = (),
    refusal: Check | None = None,
    main_input: int = 0,
) -> Support:
    """A failed check in ``needs`` means "not modelled". They and ``refusal`` see the values of the ``operands``."""

    @wraps(configure)
    def configure_checked(node: Node, **settings: object) -> Call:
        for check in needs:
            not_modelled_on_failure(check)(node)
        if refusal:
            refusal(node)
        return not_modelled_on_failure(configure)(node, **settings)

    return Support(
        with_dynamic_operands(configure_checked, *operands), types, main_input=main_input, other_types=NotModelledError
    )


def has_one_axis(node: Node) -> None:
    modelled_only_if(node.input(1).size == 1, f"expected one axis, got {node.input(1).size}")
