"""How a desktop runtime inherits an entry from TFLM."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

from micro_kernels.status import Status
from micro_rt.errors import NotModelledError, StatusError, UndefinedResultError
from micro_rt.operators.call import Call
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless
from micro_rt.targets.checks import arity, same_type
from micro_rt.targets.table import Check, Support

T = TypeVar("T")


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
