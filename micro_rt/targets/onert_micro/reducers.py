"""onert-micro's reducers. Each either gives the right result or writes out of bounds."""

from dataclasses import replace

from micro_rt.errors import UndefinedResultError
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless
from micro_rt.operators.reducers import configure_arg, configure_reducer, listed_axes, reduced_axes
from micro_rt.targets.checks import input_type, same_type
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support


def _is_image_mean(node: Node) -> bool:
    """This case has a kernel of its own."""
    return node.name == "MEAN" and node.input().rank == 4 and sorted(listed_axes(node)) == [1, 2]


def _reads_one_axis(node: Node) -> None:
    """The generic kernel uses the rank of the axes tensor as its length."""
    x, axes = node.input(), node.input(1)
    modelled_only_if(axes.type == "int32" and axes.rank <= 1, f"the axes must be an int32 scalar or vector, not {axes}")
    undefined_unless(axes.size, "the axis list is empty, but the kernel reads its first entry")
    undefined_unless(x.rank <= 5, f"the kernel supports at most rank 5, not {x}")
    modelled_only_if(x.rank or listed_axes(node)[0] in (0, -1), f"{x} has no axis {listed_axes(node)[0]}")


def _ignores_an_axis(node: Node) -> bool:
    x, first = node.input(), listed_axes(node)[0]
    return not _is_image_mean(node) and any(x.shape[axis] > 1 and axis != first for axis in reduced_axes(node))


def _ignores_batches(node: Node) -> bool:
    return _is_image_mean(node) and (1, 1, 1, 1, *node.output.shape)[-4] < node.input().shape[0]


IGNORED_AXES = Hazard(
    id="Q12-axes",
    name="reduce-negative-or-multiple-axes",
    condition="MEAN, SUM or REDUCE_PROD reduces a negative axis, or several axes (other than MEAN over 1 and 2 of 4).",
    effect="Only the first axis is reduced, and only if it is not negative, so the kernel writes past its output.",
    advice="Use one operator per axis, with a non-negative axis.",
    applies=_ignores_an_axis,
    harm=Harm.UNDEFINED,
)

IGNORED_BATCHES = Hazard(
    id="Q12-batches",
    name="mean-writes-first-batch-only",
    condition="MEAN reduces the height and width of several images, without keep_dims.",
    effect="Only the first image's mean is written.",
    advice="Set keep_dims, or use a batch of 1.",
    applies=_ignores_batches,
    harm=Harm.UNDEFINED,
)


def _arg_operands(node: Node) -> None:
    refused_unless(node.input(1).size == 1, f"expected one axis, got {node.input(1)}")
    refused_unless(node.output.type == "int32", f"the output must be int32, not {node.output.type}")
    input_type(1, "int32")(node)
    refused_unless(node.input().type not in ("int8", "int16"), f"unsupported input type {node.input().type}")


def _assumes_int32_output(node: Node) -> None:
    undefined_unless(node.output.type == "int32", f"the output must be int32, not {node.output}")


_SUM = Support(
    configure_reducer,
    "float32",
    checks=(same_type,),
    other_types=UndefinedResultError,
    run_checks=(_reads_one_axis,),
    hazards=(IGNORED_AXES,),
)
_ARG = Support(configure_arg, "float32", checks=(_arg_operands,), run_checks=(_assumes_int32_output,))

OPERATORS = {
    "MEAN": replace(_SUM, hazards=(IGNORED_AXES, IGNORED_BATCHES)),
    "SUM": _SUM,
    "REDUCE_PROD": replace(_SUM, types="float32 int32 int64"),
    "ARG_MAX": _ARG,
    "ARG_MIN": _ARG,
}
