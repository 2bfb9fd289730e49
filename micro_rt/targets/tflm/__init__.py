"""TensorFlow Lite Micro with its reference kernels. Each module's ``OPERATORS`` is the table of one family."""

from functools import partial  # noqa: I001

import numpy as np

from micro_rt.targets.advice import convert_to_int8, fix_the_batch_size
from micro_rt.targets.compression import UNEXPANDED
from micro_rt.targets.cpus import ALL_CPUS
from micro_rt.targets.declaration import Glue, Option, Runtime, Symbols
from micro_rt.targets.options import NO_FMA, PICOLIBC, single_rounding, with_scales_in
from micro_rt.targets.tflm import (
    activations, arithmetic, batch_matmul, circular_buffer, common, comparisons, control_flow, conversions, decode,
    detection, joining, loading, movement, normalization, offline_plan, pooling, recurrent, reducers, resize, scratch,
    shapes, signal, softmax, svdf, transpose_conv, unary, weighted,
)  # fmt: skip
from micro_rt.targets.tflm.allocations import ALLOCATIONS

_OPERATORS = {
    **activations.OPERATORS, **arithmetic.OPERATORS, **batch_matmul.OPERATORS, **circular_buffer.OPERATORS,
    **comparisons.OPERATORS, **control_flow.OPERATORS, **conversions.OPERATORS, **decode.OPERATORS,
    **detection.OPERATORS, **joining.OPERATORS, **movement.OPERATORS, **normalization.OPERATORS, **pooling.OPERATORS,
    **recurrent.OPERATORS, **reducers.OPERATORS, **resize.OPERATORS, **shapes.OPERATORS, **signal.OPERATORS,
    **softmax.OPERATORS, **svdf.OPERATORS, **transpose_conv.OPERATORS, **unary.OPERATORS, **weighted.OPERATORS,
}  # fmt: skip
FLOAT32_SCALES = Option(
    "float32-scales",
    "TFLM from before 2026-10-13: multipliers such as a per-tensor FULLY_CONNECTED's start in float32",
    partial(with_scales_in, np.float32),
)
_KERNEL_NAMES = {
    "BATCH_MATMUL": "BatchMatMul", "CUMSUM": "CumSum", "PADV2": "PadV2",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
    "TFLM_DECODE": "Decode", "TFLite_Detection_PostProcess": "DetectionPostprocess",
    **{name: name.removeprefix("Signal") for name in signal.OPERATORS},
}  # fmt: skip
SYMBOLS = Symbols(
    r"_ZN6tflite\d+Micro(Interpreter|Allocator)",
    kernels=r"_ZZ?NK?\d+(tflite|tflm_signal|kiss_fft)",
    unmodelled={
        "Cadence's NN library": r"xa_nn_|xi(Conv|FullyConnected)",
        "Synopsys's MLI": r"mli_krn_",
        "CEVA's NN library": r"CEVA_|ceva_",
        "Silicon Labs' MVP": r"sli?_mvp_ml_",
        "Nuclei's NMSIS-NN": r"riscv_(convolve|fully_connected|depthwise_conv)",
    },
)

TFLM = Runtime(
    name="tflm",
    upstream="tflite-micro 0.dev20261023182759, reference kernels, no assertions",
    cpus=ALL_CPUS,
    options=(single_rounding(), FLOAT32_SCALES, NO_FMA, PICOLIBC),
    verified=("tflm",),
    operators=_OPERATORS,
    read_tensor=loading.read_tensor,
    model_checks=(
        loading.TYPES_HAVE_SIZES,
        offline_plan.offline_offsets,
        loading.inputs_have_sizes,
        loading.constants_are_not_variables,
    ),
    common_checks=(loading.has_no_custom_options, loading.intermediates_are_empty, loading.outputs_are_static),
    common_hazards=(offline_plan.OVERLAP, loading.NO_ZERO_POINT, UNEXPANDED),
    advice=(fix_the_batch_size, convert_to_int8),
    skipped_assert=common.SKIPPED_ASSERT,
    allocator="arena",
    scratch=scratch.REQUESTS,
    allocations=ALLOCATIONS,
    arena_doubts=("the structs were measured in another version of TFLM",),
    symbols=SYMBOLS,
    glue=Glue("glue_tflm.cc", _KERNEL_NAMES),
)
RUNTIMES = (TFLM,)
