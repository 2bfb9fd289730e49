"""Which layers esp-tflite-micro hands to ESP-NN. The others run TFLM's reference kernels."""

from micro_rt.operators.node import Node


def has_int8_weights(node: Node) -> bool:
    return node.input().type == node.input(1).type == "int8"


def runs_in_library(node: Node) -> bool:
    """For a convolution, FULLY_CONNECTED, pool or SOFTMAX."""
    tensors = (*node.inputs[:2], node.output)
    dilations = (node.options.get(f"dilation_{axis}_factor", 1) for axis in "hw")
    return all(each and each.type == "int8" for each in tensors) and set(dilations) == {1}
