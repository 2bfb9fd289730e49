"""The reference kernels of desktop TFLite, as their differences from `micro_rt.targets.tflm`.

A family's module has up to two tables: ``LITERT`` differs from TFLM, and ``TFLITE_2_14`` differs from ``LITERT``.
"""

from dataclasses import replace

from micro_rt.model.schema import OPERATOR_CODES
from micro_rt.targets import tflm
from micro_rt.targets.desktop.common import inherit, scales_lie_along_an_axis
from micro_rt.targets.desktop.versions import known_to_2_14
from micro_rt.targets.families import adjusted, gather, overlay
from micro_rt.targets.table import Runtime

_INHERITED = adjusted(tflm.RUNTIME.operators, lambda name, entry: inherit(entry))

LITERT_REF = Runtime(
    operators=overlay(_INHERITED, gather(__name__, "LITERT")),
    unmodelled=frozenset(name for name, code in OPERATOR_CODES.items() if code >= 0 and name != "CUSTOM"),
    common_checks=(scales_lie_along_an_axis,),
)
TFLITE_2_14_REF = replace(
    LITERT_REF,
    operators=overlay(LITERT_REF.operators, gather(__name__, "TFLITE_2_14")),
    common_checks=(known_to_2_14, *LITERT_REF.common_checks),
)
