"""CAST in the older TFLM of this build: a plain C cast, to any type but bool."""

from dataclasses import replace

from micro_rt.targets.checks import same_rank, same_shape
from micro_rt.targets.elementwise import converts
from micro_rt.targets.tflm.conversions import CAST_TYPES, OPERATORS

_CASTS = dict.fromkeys(CAST_TYPES.split(), CAST_TYPES.removesuffix(" bool"))

REFERENCE = {
    "CAST": replace(OPERATORS["CAST"], run_checks=(converts(_CASTS),), asserts=(same_rank, same_shape)).tuned(
        saturates=False
    )
}
