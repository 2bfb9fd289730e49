"""TFLM built with assertions, which is the default for firmware."""

from dataclasses import replace

from micro_rt.operators.node import Node
from micro_rt.operators.operands import broadcasts
from micro_rt.operators.outcomes import modelled_only_if
from micro_rt.targets.checks import when
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.edits import edit, setting, together
from micro_rt.targets.hazard import Harm
from micro_rt.targets.tflm.arithmetic import DIV_SHIFT, INTEGER_DIVISION
from micro_rt.targets.tflm.common import symmetric_int16
from micro_rt.targets.tflm.offline_plan import COPIES

_DIV_SHIFT_HALTS = replace(DIV_SHIFT, id="cmsis-div-shift", name="div-shift-out-of-range-halts", harm=Harm.UNDEFINED)


def with_assertions(runtime: Runtime) -> Runtime:
    """The same runtime, in which a failing assertion halts the program."""
    change = together(
        edit("SUB", asserts=(when("int16", _symmetric_unless_broadcast),)),
        edit("DIV", hazards=(_DIV_SHIFT_HALTS, INTEGER_DIVISION)),
        setting("DIV", unchecked=False),
    )
    return replace(change(runtime), skipped_assert=None, common_run_checks=(*runtime.common_run_checks, _shapes_fit))


def _shapes_fit(node: Node) -> None:
    modelled_only_if(
        node.name in COPIES or all(each.rank <= 6 for each in (*node.inputs, *node.outputs) if each),
        "a tensor has more than six axes, on which most kernels halt",
    )


def _symmetric_unless_broadcast(node: Node) -> None:
    if not broadcasts(node):
        symmetric_int16(node)
