"""Desktop TFLite's resizing: TFLM's, for more types."""

from dataclasses import replace

from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.tflm.resize import OPERATORS

LITERT = {name: replace(inherit(entry), types="float32 int8 uint8 int16") for name, entry in OPERATORS.items()}
