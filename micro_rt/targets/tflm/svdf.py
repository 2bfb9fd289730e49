"""TFLM's SVDF."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np

from micro_kernels.operators.svdf import feature_sums, features
from micro_kernels.primitives.arrays import Array
from micro_kernels.primitives.clamp import Clamp
from micro_rt.operators.fused_activation import BOUNDS, activation_of, output_clamp
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless
from micro_rt.operators.svdf import MEMORY, configure_svdf, require_svdf_shapes, svdf_params
from micro_rt.targets.checks import arity, input_type, same_type, when
from micro_rt.targets.hazard import Harm, Hazard
from micro_rt.targets.table import Support


def _tensors_fit(node: Node) -> None:
    require_svdf_shapes(node, refused_unless)
    refused_unless(node.input(MEMORY).is_variable, "the state must be a variable tensor")


def _is_all_float(node: Node) -> None:
    for each in node.inputs:
        refused_unless(each is None or each.type == "float32", f"cannot mix float32 input with {each}")


def _bias_fits(node: Node) -> None:
    if (bias := node.optional(3)) is None:
        return
    product = node.input(MEMORY).scale * node.input(2).scale
    refused_unless(bias.type == "int32", f"the bias must be int32, not {bias.type}")
    refused_unless(abs(float(bias.scale) - float(product)) < 1e-5, f"the bias needs the scale {product!s}")


def _activation_matters(node: Node) -> bool:
    if node.input().type != "int8":
        return False
    return activation_of(node) not in BOUNDS or output_clamp(node) != Clamp.spanning(node.output.dtype)


_cached_params = lru_cache(maxsize=32)(svdf_params)


def feature_wraps(node: Node, inputs: Sequence[Array | None], **settings: Hashable) -> bool:
    """The settings are those of `svdf_params`."""
    x, weights = inputs[:2]
    assert x is not None
    assert weights is not None
    params = _cached_params(node, **settings)
    if node.input(1).is_constant:
        x, weights = x.reshape(-1, x.shape[-1]), weights[0]
    sums = feature_sums(params, x, weights)
    if params.feature_multiplier.exponent <= 0:  # Then features rise with their sums.
        sums = np.array([sums.min(), sums.max()])
    values = features(params, sums)
    return not np.array_equal(values, values.astype(node.input(MEMORY).dtype))


MISSING_BIAS = Hazard(
    id="tflm-svdf-bias",
    name="svdf-crashes-without-bias",
    condition="An SVDF has no bias.",
    effect="Its Prepare function dereferences a null pointer, or halts on an assertion.",
    advice="Give it a bias of zeros.",
    applies=lambda node: node.optional(3) is None,
    harm=Harm.UNDEFINED,
)

IGNORED_ACTIVATION = Hazard(
    id="tflm-svdf-activation",
    name="int8-svdf-ignores-activation",
    condition="An int8 SVDF has a fused activation that the range of its output does not imply.",
    effect="The activation is ignored.",
    advice="Make the activation a separate operator.",
    applies=_activation_matters,
)

_WRAPPED_FEATURE = Hazard(
    id="tflm-svdf-wrap",
    name="svdf-state-wraps-after-zero-point",
    condition="A feature of an SVDF overflows a state tensor whose zero point is not 0.",
    effect="The zero point is added after the clamp, so the feature wraps around.",
    advice="Quantize the state symmetrically.",
    applies=lambda node: node.input().type == "int8" and node.input(MEMORY).zero_point,
    trigger=feature_wraps,
)

SVDF = Support(
    configure_svdf,
    "float32 int8",
    checks=(
        input_type(0, "float32 int8"),
        _tensors_fit,
        arity(5),
        when("float32", _is_all_float),
        when("int8", input_type(1, "int8"), input_type(2, "int8 int16"), input_type(MEMORY, "int8 int16")),
        same_type,
        when("int8", _bias_fits),
    ),
    hazards=(MISSING_BIAS, IGNORED_ACTIVATION, _WRAPPED_FEATURE),
)

OPERATORS = {"SVDF": SVDF}
