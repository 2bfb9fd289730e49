"""What CMSIS-NN's kernels take from the arena, built by GCC with ``KERNELS_OPTIMIZED_FOR_SPEED``."""

from micro_rt.operators.node import Node
from micro_rt.targets.allocations import Sizes, amended, opening
from micro_rt.targets.cmsis_nn import dispatch, scratch
from micro_rt.targets.tflm import allocations as reference


def _multipliers(node: Node) -> list[int]:
    return [] if node.input().type == "float32" else reference.multipliers(node)


def _dense(node: Node) -> list[int]:
    return reference.dense_multipliers(node) + scratch.kernel_sums(node) * scratch.has_constant_weights(node)


def _svdf_sums(node: Node) -> list[int]:
    return [4 * node.input(1).shape[0]] * (node.input().type == "int8" and dispatch.has_helium(node))


def _gate_sums(node: Node) -> list[int]:
    """A sum per unit, for each of the eight matrices."""
    width = {"int8": 4, "int16": 8}.get(node.input().type)
    return [width * node.input(1).shape[0]] * 8 if width else []


ALLOCATIONS = amended(
    reference.ALLOCATIONS,
    AVERAGE_POOL_2D={"op_data": 36, "opened": opening(0, 0, outputs=2)},
    BATCH_MATMUL={"op_data": Sizes(36, 36, 56)},
    CONV_2D={"op_data": Sizes(60, 60, 80), "buffers": _multipliers},
    DEPTHWISE_CONV_2D={"op_data": Sizes(60, 60, 80), "buffers": _multipliers},
    FULLY_CONNECTED={"op_data": Sizes(72, 72, 96), "buffers": _dense},
    MAX_POOL_2D={"op_data": 36},
    SOFTMAX={"op_data": Sizes(64, 64, 88)},
    SVDF={"op_data": Sizes(40, 40, 48), "buffers": _svdf_sums},
    TRANSPOSE_CONV={"op_data": Sizes(76, 76, 88)},
    UNIDIRECTIONAL_SEQUENCE_LSTM={"op_data": Sizes(912, 912, 1008), "buffers": _gate_sums},
)
