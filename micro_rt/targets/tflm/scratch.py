"""The scratch buffers that TFLM's reference kernels ask the arena for: their sizes in bytes, in order."""

from collections.abc import Mapping

from micro_rt.operators.node import Node
from micro_rt.operators.signal import option
from micro_rt.targets.table import Requests


def _unpacked_weights(node: Node) -> list[int]:
    weights = node.input(1)
    return [weights.size] if weights.type == "int4" else []


def _axis_lists(node: Node) -> list[int]:
    return [4 * node.input().rank, 4 * node.input(1).size]


def sums(node: Node) -> list[int]:
    return [4 * node.output.size] * (node.input().type in ("int8", "int16"))


def _svdf(node: Node) -> list[int]:
    features = 4 * node.input().shape[0] * node.input(1).shape[0]
    return [features] if node.input().type == "float32" else [features, 4 * node.output.size]


def _transposed_sums(node: Node) -> list[int]:
    kind, bias = node.input(2).type, node.optional(3)
    widened_bias = [8 * bias.size] if bias and kind == bias.type == "int16" else []
    return widened_bias + {"int8": [4 * node.output.size], "int16": [8 * node.output.size]}.get(kind, [])


def lstm_gates(node: Node) -> list[int]:
    return [node.input(19).nbytes] * 4


REQUESTS: Mapping[str, Requests] = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), _unpacked_weights),
    **dict.fromkeys(("REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL"), _axis_lists),
    **dict.fromkeys(("MEAN", "SUM"), lambda node: sums(node) + _axis_lists(node)),
    "ADD_N": lambda node: [len(node.inputs) * node.cpu.pointer_bytes],
    "MIRROR_PAD": lambda node: [4 * node.input().rank] * 2,
    "SignalRfft": lambda node: [option(node, "fft_length") * node.input().dtype.itemsize],
    "SVDF": _svdf,
    "TRANSPOSE_CONV": _transposed_sums,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lstm_gates,
}
