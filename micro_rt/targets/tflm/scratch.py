"""The scratch buffers that TFLM's reference kernels ask the arena for: their sizes in bytes, in order."""

from collections.abc import Mapping

from micro_rt.operators.node import Node
from micro_rt.operators.signal import option
from micro_rt.targets.compression import expanded_inputs
from micro_rt.targets.table import Requests
from micro_rt.targets.tflm import detection


def _expanded(node: Node) -> list[int]:
    return [each.nbytes for each in expanded_inputs(node)]


def _unpacked_weights(node: Node) -> list[int]:
    weights = node.input(1)
    return [weights.size] * (weights.type == "int4") + _expanded(node)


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
    totals = {"int8": [4 * node.output.size], "int16": [8 * node.output.size]}.get(kind, [])
    return widened_bias + totals + _expanded(node)


def lstm_gates(node: Node) -> list[int]:
    return [node.input(19).nbytes] * 4


REQUESTS: Mapping[str, Requests] = {
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"), _unpacked_weights),
    **dict.fromkeys(("REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL"), _axis_lists),
    **dict.fromkeys(("MEAN", "SUM"), lambda node: sums(node) + _axis_lists(node)),
    **dict.fromkeys(("ASSIGN_VARIABLE", "CONCATENATION"), _expanded),
    "ADD_N": lambda node: [len(node.inputs) * node.cpu.pointer_bytes],
    "MIRROR_PAD": lambda node: [4 * node.input().rank] * 2,
    "SignalRfft": lambda node: [option(node, "fft_length") * node.input().dtype.itemsize],
    "SVDF": _svdf,
    "TFLite_Detection_PostProcess": detection.scratch_buffers,
    "TRANSPOSE_CONV": _transposed_sums,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lstm_gates,
}
