"""The reference kernels of desktop TFLite, as their differences from `micro_rt.targets.tflm`.

A family's module has up to two tables: ``LITERT`` differs from TFLM, and ``TFLITE_2_14`` differs from ``LITERT``.
"""

from dataclasses import replace  # noqa: I001

from micro_kernels.primitives.cpu import HOST
from micro_rt.model.schema import OPERATOR_CODES
from micro_rt.targets.advice import fix_the_batch_size
from micro_rt.targets.declaration import Runtime
from micro_rt.targets.desktop import (
    activations, arithmetic, batch_matmul, common, comparisons, control_flow, conversions, movement, normalization,
    recurrent, reducers, resize, shapes, softmax, transpose_conv, unary, versions, weighted,
)  # fmt: skip
from micro_rt.targets.tflm import TFLM

_LITERT = {
    **activations.LITERT, **arithmetic.LITERT, **comparisons.LITERT, **control_flow.LITERT, **conversions.LITERT,
    **movement.LITERT, **normalization.LITERT, **recurrent.LITERT, **reducers.LITERT, **resize.LITERT, **shapes.LITERT,
    **softmax.LITERT, **transpose_conv.LITERT, **unary.LITERT, **weighted.LITERT,
}  # fmt: skip
_TFLITE_2_14 = {
    **activations.TFLITE_2_14, **arithmetic.TFLITE_2_14, **batch_matmul.TFLITE_2_14, **comparisons.TFLITE_2_14,
    **conversions.TFLITE_2_14, **movement.TFLITE_2_14, **normalization.TFLITE_2_14, **reducers.TFLITE_2_14,
    **shapes.TFLITE_2_14, **softmax.TFLITE_2_14, **transpose_conv.TFLITE_2_14, **unary.TFLITE_2_14,
    **weighted.TFLITE_2_14,
}  # fmt: skip
_BUILTINS = {name for name, code in OPERATOR_CODES.items() if code >= 0 and name != "CUSTOM"}
_CUSTOM_OPERATORS = {"AudioSpectrogram", "Mfcc", "NumericVerify", "TFLite_Detection_PostProcess"}

LITERT_REF = Runtime(
    name="litert-ref",
    upstream="ai-edge-litert 2.4.1, reference kernels",
    cpus={HOST.name: HOST},
    verified=("litert-ref",),
    operators={name: common.inherit(entry) for name, entry in TFLM.operators.items() if name in OPERATOR_CODES}
    | _LITERT,
    unmodelled=frozenset(_BUILTINS | _CUSTOM_OPERATORS),
    model_checks=(
        common.nothing_is_compressed,
        common.zero_points_match_scales,
        common.shapes_are_fixed,
        common.variables_have_no_values,
    ),
    prepares_all_subgraphs=False,
    advice=(fix_the_batch_size,),
    common_checks=(common.quantized_axis_in_range,),
    common_run_checks=(common.has_scalar_quantization,),
)
TFLITE_2_14_REF = replace(
    LITERT_REF,
    name="tflite-2.14-ref",
    upstream="tflite-runtime 2.14.0, reference kernels",
    verified=("tflite-2.14-ref",),
    operators={**LITERT_REF.operators, **_TFLITE_2_14},
    common_checks=(versions.known_to_2_14, *LITERT_REF.common_checks),
)
RUNTIMES = (LITERT_REF, TFLITE_2_14_REF)
