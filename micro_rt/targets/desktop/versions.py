"""The versions of operators that a newer converter writes and TFLite 2.14 does not load. TFLM ignores versions."""

from micro_kernels.status import Status
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import refused_unless

_LAST_VERSIONS = {
    1: "COS DEPTH_TO_SPACE DYNAMIC_UPDATE_SLICE LOG SELECT_V2 SIN SQRT SQUEEZE",
    2: "ARG_MAX ARG_MIN GREATER QUANTIZE REVERSE_V2 RSQRT SPLIT_V",
    3: "ABS BATCH_MATMUL BROADCAST_TO CONCATENATION EMBEDDING_LOOKUP FILL NOT_EQUAL PACK SOFTMAX TRANSPOSE_CONV"
    " UNIDIRECTIONAL_SEQUENCE_LSTM",
    4: "CAST DEQUANTIZE EQUAL GATHER_ND PAD PADV2 SPLIT STRIDED_SLICE UNPACK",
    5: "ADD SLICE TRANSPOSE",
    6: "CONV_2D DEPTHWISE_CONV_2D GATHER",
    7: "MUL",
    9: "FULLY_CONNECTED",
}
"""The operators that have gained a version since, by the last one that its reference kernels take."""

_LAST_VERSION = {name: version for version, names in _LAST_VERSIONS.items() for name in names.split()}


def known_to_2_14(node: Node) -> None:
    version = node.operator.version
    last = _LAST_VERSION.get(node.name, version)
    reason = f"the model asks for operator version {version}, but the runtime supports up to {last}"
    refused_unless(version <= last, reason, Status.UNSUPPORTED_OP)
