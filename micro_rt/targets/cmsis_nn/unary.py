"""The reference kernels of one input that still divide their scales in float32."""

import numpy as np

from micro_rt.targets.tflm import activations, unary

_TFLM = unary.OPERATORS | activations.OPERATORS

REFERENCE = {
    name: _TFLM[name].tuned(precision=np.float32) for name in ("ABS", "RSQRT", "RELU", "LEAKY_RELU", "HARD_SWISH")
}
