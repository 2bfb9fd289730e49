"""CMSIS-NN's SVDF, which ignores its state's zero point and saturates every feature to 16 bits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.operators.node import Node
from micro_rt.operators.svdf import MEMORY
from micro_rt.targets.checks import constant_input, when
from micro_rt.targets.cmsis_nn.dispatch import has_helium
from micro_rt.targets.hazard import Hazard
from micro_rt.targets.tflm.svdf import IGNORED_ACTIVATION, MISSING_BIAS, SVDF, feature_wraps


def _wraps(node: Node, inputs: Sequence[Array | None]) -> bool:
    return feature_wraps(node, inputs, saturates_to=np.int16, symmetric=True, offsets_weights=has_helium(node))


_WRAPPED_FEATURE = Hazard(
    id="cmsis-svdf-wrap",
    name="svdf-int8-state-wraps",
    condition="A feature of an SVDF overflows an int8 state tensor.",
    effect="It is clamped to 16 bits and stored in 8, so it wraps around.",
    advice="Give the state a larger scale, or make it int16.",
    applies=lambda node: node.input(MEMORY).type == "int8",
    trigger=_wraps,
)

_IGNORED_ZERO_POINT = Hazard(
    id="cmsis-svdf-zero-point",
    name="svdf-state-zero-point-ignored",
    condition="The state of an int8 SVDF has a zero point other than 0.",
    effect="The kernel ignores it, although an int8 state starts out filled with it. With Helium, it also"
    " shifts every feature that goes into an int8 state.",
    advice="Quantize the state symmetrically.",
    applies=lambda node: node.input().type == "int8" and node.input(MEMORY).zero_point,
)

_SVDF = replace(SVDF, hazards=(MISSING_BIAS, IGNORED_ACTIVATION, _WRAPPED_FEATURE, _IGNORED_ZERO_POINT)).tuned(
    saturates_to=np.int16, symmetric=True
)

LIBRARY = {"SVDF": _SVDF}
HELIUM = {"SVDF": replace(_SVDF, checks=(*_SVDF.checks, when("int8", constant_input(1)))).tuned(offsets_weights=True)}
