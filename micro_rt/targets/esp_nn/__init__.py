"""Espressif's port of TFLM with ESP-NN, as its differences from the TFLM of July 2026.

`library` has what holds on every chip, `narrowing` its 16-bit sizes, `chips` the vector code of the S3 and P4,
and `scratch` that code's buffers.
"""

from dataclasses import replace

from micro_rt.targets.allocations import Sizes, amended
from micro_rt.targets.compression import without_compression
from micro_rt.targets.cpus import cpus_of
from micro_rt.targets.declaration import Option, Runtime, Symbols
from micro_rt.targets.edits import hazard
from micro_rt.targets.esp_nn import chips, library, scratch
from micro_rt.targets.history.assertions import with_assertions
from micro_rt.targets.history.changes import tflm_as_of
from micro_rt.targets.options import NO_FMA, PICOLIBC
from micro_rt.targets.tflm import SYMBOLS

_TFLM = without_compression(with_assertions(tflm_as_of("2026-07-15")))
_ANSI = library.ansi(_TFLM)
_GENERIC = library.optimized(_ANSI)


def _skip_nudge(runtime: Runtime) -> Runtime:
    return chips.skip_nudge(hazard("CONV_2D DEPTHWISE_CONV_2D", library.OVERFLOWING_ROUNDING)(runtime))


ESP_NN = replace(
    _GENERIC,
    name="esp-nn",
    upstream="esp-tflite-micro 1.4.0 with ESP-NN 1.2.3, assertions on",
    cpus=cpus_of("riscv", "xtensa") | chips.CPUS,
    options=(
        Option("skip-nudge", "CONFIG_NN_SKIP_NUDGE, or ESP-NN 1.1.2's generic C", _skip_nudge),
        Option(
            "ansi",
            "CONFIG_NN_ANSI_C: plain C on every chip, whatever skip-nudge says",
            lambda runtime: replace(runtime, operators=_ANSI.operators, scratch=_ANSI.scratch),
            symbols=Symbols(r"esp_nn_(conv|depthwise_conv|softmax)_s8_ansi", excluded=r"esp_nn_\w+_(opt|esp32)"),
        ),
        NO_FMA,
        PICOLIBC,
    ),
    verified=("esp-nn", "esp-nn+ansi", "esp-nn+skip-nudge", "esp-nn@rv32imc", "esp-nn@rv32imafc"),
    vector_operators=chips.tables(_GENERIC),
    scratch=scratch.with_vector_code(_GENERIC.scratch),
    allocations=amended(
        _TFLM.allocations,
        CONV_2D={"op_data": Sizes(60, 60, 80)},
        DEPTHWISE_CONV_2D={"op_data": Sizes(60, 60, 80)},
        SOFTMAX={"op_data": Sizes(60, 60, 88)},
    ),
    symbols=replace(
        SYMBOLS,
        library="esp_nn_",
        vector_extensions={"pie-s3": r"esp_nn_\w+_esp32s3", "pie-p4": r"esp_nn_\w+_esp32p4"},
    ),
)
RUNTIMES = (ESP_NN,)
