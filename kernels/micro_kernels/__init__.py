"""The platform abstraction layer (PAL): kernels on plain arrays, with no notion of models, files or targets."""

from typing import TYPE_CHECKING

from micro_kernels.lazy import lazy_names

if TYPE_CHECKING:
    from micro_kernels.api.fixed_point import count_leading_zeros as count_leading_zeros
    from micro_kernels.api.fixed_point import exp_on_negative_values as exp_on_negative_values
    from micro_kernels.api.fixed_point import one_over_one_plus_x_for_x_in_0_1 as one_over_one_plus_x_for_x_in_0_1
    from micro_kernels.api.fixed_point import rounding_divide_by_pot as rounding_divide_by_pot
    from micro_kernels.api.fixed_point import rounding_shift_right as rounding_shift_right
    from micro_kernels.api.fixed_point import saturate as saturate
    from micro_kernels.api.fixed_point import (
        saturating_rounding_doubling_high_mul as saturating_rounding_doubling_high_mul,
    )
    from micro_kernels.api.fixed_point import saturating_rounding_multiply_by_pot as saturating_rounding_multiply_by_pot
    from micro_kernels.api.fixed_point import wrap as wrap
    from micro_kernels.api.requantization import quantize_multiplier as quantize_multiplier
    from micro_kernels.api.requantization import requantize as requantize
    from micro_kernels.api.requantization import tie_vectors as tie_vectors
    from micro_kernels.api.softmaxes import TflmInt8SoftmaxParams as TflmInt8SoftmaxParams
    from micro_kernels.api.softmaxes import TflmInt16SoftmaxParams as TflmInt16SoftmaxParams
    from micro_kernels.api.softmaxes import softmax as softmax
    from micro_kernels.api.softmaxes import softmax_stages as softmax_stages
    from micro_kernels.operators.float_softmax import SoftmaxParams as SoftmaxParams
    from micro_kernels.primitives.cpu import CPUS as CPUS
    from micro_kernels.status import Status as Status
else:
    _NAMES = {
        "api.fixed_point": "wrap saturate count_leading_zeros saturating_rounding_doubling_high_mul"
        " rounding_divide_by_pot rounding_shift_right saturating_rounding_multiply_by_pot exp_on_negative_values"
        " one_over_one_plus_x_for_x_in_0_1",
        "api.requantization": "quantize_multiplier requantize tie_vectors",
        "api.softmaxes": "TflmInt8SoftmaxParams TflmInt16SoftmaxParams softmax softmax_stages",
        "operators.float_softmax": "SoftmaxParams",
        "primitives.cpu": "CPUS",
        "status": "Status",
    }
    _MODULES = {name: f"{__name__}.{module}" for module, names in _NAMES.items() for name in names.split()}
    __all__, __getattr__, __dir__ = lazy_names(globals(), _MODULES)
