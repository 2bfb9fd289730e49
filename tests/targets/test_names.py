"""Targets by name, as people type them."""

import re

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, layer, tensor
from micro_rt.targets.names import parse_target, target_names


def test_every_listed_name_is_the_spelling_of_its_target():
    assert [parse_target(name).name for name in target_names()] == list(target_names())
    spelled = parse_target("onert-micro@cortex-m4+tizenrt-libm+no-fma+no-fma")
    assert spelled is parse_target("onert-micro@cortex-m4+no-fma+tizenrt-libm")
    assert spelled.cpu.libm.name == "tizenrt-unfused"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("cmsis-nn@cortex-m33", "cmsis-nn@cortex-m4"),
        ("cmsis-nn@cortex-m85+no-fma", "cmsis-nn@cortex-m55+no-fma"),
        ("tflm@Cortex-M0+", "tflm@cortex-m0plus"),
        ("tflm@cortex-m0++picolibc", "tflm@cortex-m0plus+picolibc"),
        ("tflm@cortex-m0+picolibc", "tflm@cortex-m0plus+picolibc"),
        ("tflm@esp32c3", "tflm@rv32imc"),
        ("tflm@ESP32-P4", "tflm@rv32imafc"),
        ("tflm@esp32-s3", "tflm@xtensa"),
        ("esp-nn@esp32", "esp-nn@xtensa"),
        ("esp-nn@esp32s3", "esp-nn@esp32-s3"),
        ("tflm@x86_64", "tflm"),
    ],
)
def test_a_core_or_chip_is_the_cpu_that_it_computes_as(typed, meant):
    assert parse_target(typed) is parse_target(meant)
    assert meant in target_names()
    assert typed not in target_names()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tflite", "unknown runtime 'tflite'. Choose from: onert-micro, tflm,"),
        ("esp32c3", "'esp32c3' is a CPU, and a target begins with a runtime. Choose from: tflm@esp32-c3"),
        ("tflm@cortex-m52", "unknown CPU 'cortex-m52' for tflm. Choose from: host, cortex-m3,"),
        ("litert-ref@cortex-m4", "litert-ref is not modelled on cortex-m4. Choose from: host."),
        ("cmsis-nn@esp32", "cmsis-nn is not modelled on esp32."),
        ("tflm@cortex-m3+no-fma", "the option 'no-fma' does not apply to tflm@cortex-m3, only to cortex-m4,"),
        ("tflm+tizenrt-libm", "the option 'tizenrt-libm' does not apply to tflm, only to onert-micro."),
        ("tflm+esp32", "'esp32' is a CPU, which comes after an @, as in tflm@esp32."),
        ("litert-ref+fast", "unknown option 'fast' for litert-ref. It has no options."),
    ],
)
def test_a_wrong_part_of_a_name_is_named_with_the_choices(name, message):
    with pytest.raises(micro_rt.InputError, match=re.escape(message)) as raised:
        parse_target(name)
    assert "Did you mean cortex" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "suggested"),
    [
        ("ESP_NN", "esp-nn"),
        ("esp-nn+skip_nudge", "skip-nudge"),
        *((name, None) for name in ("esp-dl", "tflm-2024.05", "tflm@cortex-m4+fma", "tflm+double-rounding")),
    ],
)
def test_only_a_typing_slip_gets_a_suggestion(name, suggested):
    with pytest.raises(micro_rt.InputError) as raised:
        parse_target(name)
    assert re.findall(r"Did you mean (.*)\?", str(raised.value)) == ([suggested] if suggested else [])


def test_xtensa_has_integers_but_no_floats_and_no_tables_made_of_them():
    def run(operator, *type_and_scale):
        x, y = (tensor(type_and_scale[0], (2,), *type_and_scale[1:]) for _ in range(2))
        return micro_rt.run(build(layer(operator, [x], y)), [np.array([[-3, 4]], type_and_scale[0])], "tflm@esp32")

    assert run("RELU", "int8", 1.0, 0)[0].tolist() == [[0, 4]]
    with pytest.raises(micro_rt.NotModelledError, match="floats on xtensa"):
        run("RELU", "float32")
    with pytest.raises(micro_rt.NotModelledError, match="maths library"):
        run("ELU", "int8", 1.0, 0)
