"""What TFLM's reference kernels take from the arena, with the structs of 2026-08 as GCC lays them out."""

import math
from collections.abc import Iterable

from micro_rt.model.graph import Tensor
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.batch_matmul import adjoints
from micro_rt.operators.decode import Method, encoded_outputs
from micro_rt.operators.node import Node
from micro_rt.operators.signal import option, stacked_frames
from micro_rt.operators.weighted import channel_count
from micro_rt.targets.allocations import Allocations, AllocationTable, Sizes, Struct, int_array_bytes, opening, sizeof
from micro_rt.targets.table import ARENA_ALIGNMENT, Requests

EVAL_TENSOR = Sizes(12, 12, 24)
TWO_POINTERS = Sizes(8, 8, 16)

_ENUM = Sizes(1, 4, 4)
_ENUM_AND_FLAG = Sizes(2, 8, 8)
_NO_TENSOR = opening(outputs=0)
_FIRST_INPUT = opening(0, outputs=0)
_TWICE_BUT_THE_BIAS = opening(0, 1, 0, 1, 2, outputs=2)
_SOFTMAX_TABLE = 2 * 513
_RING = Sizes(24, 24, 40)
_FFT_STATE = Sizes(276, 276, 288)
"""KISS FFT's two headers, with the 64 words that list the factors of its length."""

_DECODERS = {Method.LOOKUP: Sizes(36, 36, 72), Method.PRUNING: Sizes(40, 40, 80), Method.HUFFMAN: Sizes(28, 28, 56)}


def _if_quantized(struct: Struct) -> Requests:
    return lambda node: [sizeof(struct, node.cpu)] * (node.input().type in ("int8", "int16"))


def _output_shape(node: Node) -> list[int]:
    """The file is read-only, so a kernel that works out its output's shape keeps a copy."""
    return [int_array_bytes(node.output.rank)]


def multipliers(node: Node) -> list[int]:
    """A multiplier and a shift for each output channel of a convolution."""
    return [4 * channel_count(node)] * 2


def dense_multipliers(node: Node) -> list[int]:
    channels = node.input(1).scales.size
    return [4 * channels] * 2 if channels > 1 and node.input().type != "float32" else []


def _batch_matmul(node: Node) -> list[int]:
    """A transposed copy of an operand is no scratch: every such layer keeps its own."""
    transposes_lhs, transposes_rhs = adjoints(node)
    copied = [node.input(0)] * transposes_lhs + [node.input(1)] * (not transposes_rhs)
    record = sizeof(EVAL_TENSOR, node.cpu)
    copies = [size for each in copied for size in (record, int_array_bytes(each.rank), each.nbytes)]
    return copies + _if_quantized(28)(node) + _output_shape(node)


def _opened_by_transpose_conv(node: Node) -> Iterable[Tensor | None]:
    return (opening(1, 2) if node.input(2).type == "float32" else opening(1, 2, 1, 2, 3, outputs=2))(node)


def _opened_by_reducer(node: Node) -> Iterable[Tensor | None]:
    return opening(0, 1, 0, 1, outputs=2 if node.input().type == "int8" else 1)(node)


def _decoders(node: Node) -> list[int]:
    sizes = [node.cpu.pointer_bytes * len(node.outputs)]
    for each in encoded_outputs(node):
        sizes.append(sizeof(_DECODERS[Method(each.method)], node.cpu))
        if each.method == Method.PRUNING and each.output.scales.size > 1 and each.output.zero_points.any():
            sizes.append(each.output.scales.size)
    return sizes


def _ring(node: Node, samples: int) -> int:
    """A ring of int16 samples holds each of them twice."""
    return sizeof(_RING, node.cpu) + 4 * samples


def _each_of(count: int, size: int) -> int:
    """Many equal buffers, as one that takes the same room."""
    return count * round_up(size, ARENA_ALIGNMENT)


def _ring_per_row(node: Node, samples: int) -> list[int]:
    rows = math.prod(node.input().shape[:-1])
    return [rows * node.cpu.pointer_bytes] * 2 + [_each_of(rows, _ring(node, samples))]


def _delay(node: Node) -> list[int]:
    return _ring_per_row(node, node.input().shape[-1] + option(node, "delay_length"))


def _framer(node: Node) -> list[int]:
    return _ring_per_row(node, round_up(option(node, "frame_size"), option(node, "frame_step")))


def _stacker(node: Node) -> list[int]:
    return [_ring(node, stacked_frames(node) * option(node, "num_channels"))]


def _overlap_add(node: Node) -> list[int]:
    x = node.input()
    rows = math.prod(x.shape[:-2])
    return [rows * node.cpu.pointer_bytes, _each_of(rows, x.shape[-1] * x.dtype.itemsize)]


def _fft(node: Node) -> list[int]:
    """For a length of 2n: n twiddles, n / 2 more that split the real transform, and n values, all of them complex."""
    half, x = option(node, "fft_length") // 2, node.input()
    inverse_scale = 2 * node.cpu.pointer_bytes if node.name == "SignalIrfft" and x.type == "float32" else 0
    return [sizeof(_FFT_STATE, node.cpu) + inverse_scale + 2 * x.dtype.itemsize * (half + half * 3 // 2)]


_KERNELS = {
    "BROADCAST_ARGS BROADCAST_TO CEIL COS DYNAMIC_UPDATE_SLICE EXP EXPAND_DIMS FILL FLOOR_DIV FLOOR_MOD LOG "
    "LOGICAL_NOT REVERSE_V2 ROUND SIN SLICE SQRT SQUARE TRANSPOSE ZEROS_LIKE": Allocations(),
    "FLOOR LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM NEG": Allocations(opened=_NO_TENSOR),
    "ABS PRELU RELU RSQRT": Allocations(op_data=28),
    "ADD": Allocations(_ENUM_AND_FLAG, 60),
    "ADD_N": Allocations(buffers=_if_quantized(40)),
    "ARG_MAX ARG_MIN SHAPE": Allocations(_ENUM, opened=_NO_TENSOR),
    "ASSIGN_VARIABLE": Allocations(opened=opening(1)),
    "AVERAGE_POOL_2D MAX_POOL_2D": Allocations(40, 32),
    "BATCH_MATMUL": Allocations(3, Sizes(16, 16, 32), _batch_matmul),
    "BATCH_TO_SPACE_ND": Allocations(opened=opening(0)),
    "CALL_ONCE": Allocations(4, 8, opened=_NO_TENSOR),
    "CAST": Allocations(_ENUM_AND_FLAG),
    "CONCATENATION": Allocations(8, Sizes(24, 24, 40), opened=lambda node: (node.input(), *node.inputs, node.output)),
    "CONV_2D DEPTHWISE_CONV_2D": Allocations(28, Sizes(56, 56, 72), multipliers, _TWICE_BUT_THE_BIAS),
    "CUMSUM": Allocations(2, buffers=_if_quantized(36)),
    "DEPTH_TO_SPACE SPACE_TO_DEPTH": Allocations(4, buffers=_output_shape),
    "DEQUANTIZE QUANTIZE": Allocations(op_data=32),
    "DIV": Allocations(_ENUM, 28),
    "ELU": Allocations(op_data=256),
    "EMBEDDING_LOOKUP": Allocations(buffers=lambda node: [*_output_shape(node), 2 * node.cpu.pointer_bytes]),
    "EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL NOT_EQUAL": Allocations(op_data=32, opened=opening(0, 1, outputs=0)),
    "FULLY_CONNECTED": Allocations(Sizes(5, 16, 16), Sizes(48, 48, 64), dense_multipliers),
    "GATHER": Allocations(8, buffers=_output_shape),
    "GATHER_ND": Allocations(buffers=_output_shape),
    "HARD_SWISH": Allocations(op_data=20),
    "IF": Allocations(8, 8, opened=_FIRST_INPUT),
    "L2_NORMALIZATION": Allocations(_ENUM, 4),
    "L2_POOL_2D": Allocations(40, buffers=_output_shape),
    "LEAKY_RELU": Allocations(4, 24),
    "LOGISTIC": Allocations(op_data=16),
    "LOG_SOFTMAX": Allocations(buffers=_if_quantized(Sizes(28, 28, 40))),
    "MEAN REDUCE_ALL REDUCE_MAX REDUCE_MIN SUM": Allocations(1, 44, opened=_opened_by_reducer),
    "MIRROR_PAD": Allocations(_ENUM, 20),
    "MUL": Allocations(_ENUM, 36),
    "PACK UNPACK": Allocations(8, opened=_NO_TENSOR),
    "PAD PADV2": Allocations(op_data=56),
    "READ_VARIABLE": Allocations(opened=_FIRST_INPUT),
    "RELU6": Allocations(op_data=8, opened=_FIRST_INPUT),
    "RESHAPE": Allocations(36, 0, lambda node: _output_shape(node) * bool(node.output.open_axes), opening(0)),
    "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR": Allocations(2),
    "SELECT_V2": Allocations(op_data=1),
    "SOFTMAX": Allocations(4, Sizes(56, 56, 80), lambda node: [_SOFTMAX_TABLE] * 2 * (node.input().type == "int16")),
    "SPACE_TO_BATCH_ND": Allocations(op_data=4, opened=opening(0)),
    "SPLIT": Allocations(4, opened=_FIRST_INPUT),
    "SPLIT_V": Allocations(4, opened=opening(2, outputs=0)),
    "SQUARED_DIFFERENCE": Allocations(op_data=112),
    "SQUEEZE": Allocations(36),
    "STRIDED_SLICE": Allocations(24, 84),
    "SUB": Allocations(_ENUM_AND_FLAG, 52),
    "SVDF": Allocations(Sizes(8, 12, 12), 36),
    "TANH": Allocations(op_data=16, opened=opening(0, 0)),
    "TRANSPOSE_CONV": Allocations(Sizes(16, 20, 20), Sizes(72, 72, 80), multipliers, _opened_by_transpose_conv),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Allocations(16, 688),
    "VAR_HANDLE": Allocations(TWO_POINTERS, 4, opened=_NO_TENSOR),
    "WHILE": Allocations(8, 8, opened=_NO_TENSOR),
    "CIRCULAR_BUFFER": Allocations(op_data=8),
    "TFLite_Detection_PostProcess": Allocations(op_data=112, opened=opening(0, 1, 2, outputs=0)),
    "TFLM_DECODE": Allocations(buffers=_decoders),
    "SignalDelay": Allocations(0, Sizes(20, 20, 32), _delay),
    "SignalEnergy SignalFilterBankLog SignalWindow": Allocations(op_data=8),
    "SignalFftAutoScale SignalFilterBankSquareRoot": Allocations(),
    "SignalFilterBank": Allocations(0, Sizes(36, 36, 72), lambda node: [8 * option(node, "num_channels") + 8]),
    "SignalFilterBankSpectralSubtraction": Allocations(
        0, Sizes(44, 44, 56), lambda node: [4 * option(node, "num_channels")]
    ),
    "SignalFramer": Allocations(0, Sizes(28, 28, 40), _framer),
    "SignalIrfft": Allocations(0, Sizes(24, 24, 32), _fft),
    "SignalOverlapAdd": Allocations(0, Sizes(24, 24, 32), _overlap_add),
    "SignalPCAN": Allocations(op_data=4),
    "SignalRfft": Allocations(0, Sizes(32, 32, 48), _fft),
    "SignalStacker": Allocations(0, Sizes(36, 36, 56), _stacker),
}  # fmt: skip

ALLOCATIONS: AllocationTable = {name: entry for names, entry in _KERNELS.items() for name in names.split()}
