"""Checks and hazards that TFLM's operator families share."""

from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.targets.hazard import Hazard


def symmetric_int16(node: Node) -> None:
    """The int16 tensors that the operator reads and writes have zero point 0."""
    for each in (*node.inputs, *node.outputs):
        if each is not None and each.type == "int16":
            refused_unless(each.zero_point == 0, f"an int16 tensor needs zero point 0, not {each.zero_point}")


SKIPPED_ASSERT = Hazard(
    id="tflm-assert",
    name="tflm-assertion-halts-firmware",
    condition="An operator violates a condition that TFLM checks only with an assertion.",
    effect="The Python wheel and release builds continue. A default firmware build logs HALTED and stops.",
    advice="Change the model so that the condition holds.",
    applies=lambda node: True,
)
