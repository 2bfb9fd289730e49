"""The smallest model that shows each hazard of TFLM and of desktop TFLite."""

from dataclasses import replace
from functools import partial

import numpy as np

from micro_kernels.operators.fixed_point_softmax import LONG_SHIFT_SUM
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.graph import Model
from tests.differential.rewrites import saved, with_main, with_plan, with_zero_points
from tests.support import recurrent_models
from tests.support.hazard_examples import common, history
from tests.support.hazard_examples.common import Example, broadcast_example


def _auto_scale_example() -> Model:
    return build(layer("SignalFftAutoScale", [tensor("int16", (2,))], [tensor("int16", (2,)), tensor("int32", ())]))


def _int8_example(name: str, output_scale: float, zero_point: int = 0) -> Model:
    inputs = [tensor("int8", (1,), 1.0, zero_point) for _ in range(2)]
    return build(layer(name, inputs, tensor("int8", (1,), output_scale)))


def _int32_activation_example() -> Model:
    x, y = tensor("int32", (1,)), tensor("int32", (1,))
    return build(layer("ADD", [x, x], y, fused_activation_function="RELU"))


def _skipped_assert_example() -> Model:
    x, y = tensor("int8", (1, 1), 1.0), tensor("int8", (1, 1), 1.0)
    return build(layer("FULLY_CONNECTED", [x, constant("int8", [[3]], 1.0, zero_point=1), None], y))


def _large_scale_example() -> Model:
    return build(layer("LESS", [tensor("int8", (1,), 1.0), tensor("int8", (1,), 0.5)], tensor("bool", (1,))))


def _per_channel_example() -> Model:
    return build(layer("DEQUANTIZE", [constant("int8", [1, 1], [1.0, 2.0])], tensor("float32", (2,))))


def _mixed_scales_example() -> Model:
    pieces = [tensor("int16", (1,), scale) for scale in (1.0, 2.0)]
    return build(layer("CONCATENATION", pieces, tensor("int16", (2,), 2.0)))


def _scale_per_row_example() -> Model:
    table = constant("int8", [[1], [1]], [1.0, 2.0])
    return build(layer("EMBEDDING_LOOKUP", [tensor("int32", (1,)), table], tensor("float32", (1, 1))))


def _padded_blocks_example() -> Model:
    operands = [tensor("float32", (1, 1, 1)), constant("int32", [2]), constant("int32", [[0, 1]])]
    return build(layer("SPACE_TO_BATCH_ND", operands, tensor("float32", (2, 1, 1))))


def _cumsum_example() -> Model:
    x, y = tensor("int8", (2,), 1.0, zero_point=5), tensor("int8", (2,), 1.0)
    return build(layer("CUMSUM", [x, constant("int32", 0)], y))


def _overshoot_example() -> Model:
    x, y = tensor("int8", (1, 1, 1, 1), 1.0), tensor("int8", (1, 1, 65, 1), 1.0)
    return build(layer("RESIZE_BILINEAR", [x, constant("int32", [1, 65])], y))


def _large_sum_example() -> Model:
    shape = (1, LONG_SHIFT_SUM)
    return build(layer("SOFTMAX", [tensor("int8", shape, 0.1)], tensor("int8", shape, 1 / 256, -128), beta=1.0))


def _open_batch_example() -> Model:
    """A dilation of 2 around NEG in place of a convolution, with the batch size that the converter stores."""
    x, spread, negated, y = (tensor("float32", (1, width, 1)) for width in (2, 1, 1, 2))
    operands = constant("int32", [2]), constant("int32", [[0, 0]])
    return build(
        layer("SPACE_TO_BATCH_ND", [x, *operands], spread),
        layer("NEG", [spread], negated),
        layer("BATCH_TO_SPACE_ND", [negated, *operands], y),
    )


def _wide_permutation_example() -> Model:
    x, y = tensor("float32", (2, 2)), tensor("float32", (2, 2))
    return build(layer("TRANSPOSE", [x, constant("int64", [0, 1])], y))


def _no_zero_point_example() -> Model:
    x = with_zero_points(tensor("int8", (1,), 1.0), 0)
    return build(layer("DEQUANTIZE", [x], tensor("float32", (1,))))


def _overlapping_plan_example() -> Model:
    x, negated, y = (tensor("float32", (1,)) for _ in range(3))
    return saved(with_plan(build(layer("NEG", [x], negated), layer("ADD", [x, negated], y)), [0, 0, 16]))


def _mirror_mode_example() -> Model:
    model = build(layer("MIRROR_PAD", [tensor("float32", (2,)), constant("int32", [[1, 0]])], tensor("float32", (3,))))
    return saved(with_main(model, operators=(replace(model.main.operators[0], has_options=False),)))


EXAMPLES = {
    "tflm-mirror-pad-options": Example(_mirror_mode_example),
    "tflm-dilated-open-batch": Example(_open_batch_example),
    "tflm-int64-indexes": Example(_wide_permutation_example),
    "tflm-no-zero-point": Example(_no_zero_point_example),
    "tflm-offline-plan": Example(_overlapping_plan_example),
    "tflm-relu6-not-rescaled": Example(
        lambda: build(layer("RELU6", [tensor("int8", (1,), 0.1)], tensor("int8", (1,), 6 / 255, -128)))
    ),
    "tflm-assumed-output-scale": Example(
        lambda: build(layer("TANH", [tensor("int8", (1,), 0.1)], tensor("int8", (1,), 1 / 64)))
    ),
    "tflm-sum-multiplier": Example(lambda: _int8_example("ADD", 2.0**-19)),
    "tflm-int32-add-activation": Example(_int32_activation_example, ([-1],)),
    "tflm-add-n-zero-point": Example(lambda: _int8_example("ADD_N", 1.0, zero_point=10)),
    "tflm-div-shift": Example(lambda: _int8_example("DIV", 1.0), ([1], [100])),
    "tflm-prelu-rank": Example(lambda: broadcast_example("PRELU", ("float32", "float32"), (2, 1, 1, 1, 2), (2,))),
    "tflm-integer-division": Example(lambda: _int8_example("DIV", 1.0), ([1], [0])),
    "tflm-assert": Example(_skipped_assert_example),
    "tflm-comparison-scale": Example(_large_scale_example),
    "tflm-greater-int16": Example(lambda: broadcast_example("GREATER", ("int16", "bool"), (1,), (1,))),
    "tflm-dequantize-per-channel": Example(_per_channel_example),
    "tflm-join-scales": Example(_mixed_scales_example),
    "tflm-embedding-scales": Example(_scale_per_row_example, ([1],)),
    "tflm-space-to-batch-padding": Example(_padded_blocks_example),
    "tflm-cumsum-start": Example(_cumsum_example),
    "tflm-resize-overshoot": Example(_overshoot_example),
    "tflm-softmax-abort": Example(_large_sum_example, [np.zeros((1, LONG_SHIFT_SUM), np.int8)]),
    "tflm-svdf-bias": Example(partial(recurrent_models.float_svdf, has_bias=False)),
    "tflm-svdf-activation": Example(
        partial(recurrent_models.int8_svdf, memory_type="int16", activation="RELU"), [[[-5]]]
    ),
    "tflm-svdf-wrap": Example(partial(recurrent_models.int8_svdf, memory_zero_point=100), [[[100]]]),
    "tflm-auto-scale-peak": Example(_auto_scale_example, ([-32768, 100],)),
    "tflm-int32-bias": Example(partial(history.transposed, "int16", [constant("int32", [1, 1], 1.0)])),
    "tflm-zeros-like": common.ZEROS_LIKE,
    "tflm-slice-options": common.SLICE_OPTIONS,
    "tflm-gather-nd-index": common.GATHER_ND_INDEX,
    "tflite-gather-nd-index": common.GATHER_ND_INDEX,
}
EXAMPLES["tflite-softmax-shift"] = EXAMPLES["tflm-softmax-abort"]
