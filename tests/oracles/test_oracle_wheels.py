"""The oracles with the real wheels, where those are installed."""

import contextlib
import functools
import importlib.metadata

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.oracles.catalog import ORACLES
from micro_rt.oracles.oracle import Oracle
from micro_rt.oracles.process import OracleAbortError, OracleRefusalError
from tests.support.bits import assert_same_bits
from tests.support.paths import GOLDEN

INPUT = np.array([1, 2, 5, -1, -2, -6], np.int8).reshape(1, 6, 1)
QUARTERS = {"tflm": [1, 1, 2, 0, -1, -2], "litert-ref": [0, 1, 1, 0, -1, -2], "litert-default": [0, 0, 1, 0, 0, -2]}


@pytest.fixture(scope="module")
def started():
    """Starts each oracle once, since importing a runtime takes longer than all the runs."""
    with contextlib.ExitStack() as oracles:

        @functools.cache
        def start(name):
            spec = ORACLES[name]
            if not any(importlib.metadata.distributions(name=spec.distribution)):
                pytest.skip(f"needs the extra micro-rt[{spec.extra}]")
            return oracles.enter_context(Oracle(name))

        yield start


def times(weight, source, result):
    bias = constant("int32", [0], source.quantization.scales)
    return layer("FULLY_CONNECTED", [source, constant("int8", [[weight]], 1.0), bias], result)


def column(values):
    return np.array(values, np.int8).reshape(INPUT.shape)


@pytest.mark.parametrize("name", QUARTERS)
def test_intermediates_show_the_runtimes_own_rounding(started, name):
    x, quarter, y = (tensor("int8", (6, 1), scale) for scale in (1.0, 4.0, 4.0))
    model = build(times(1, x, quarter), times(3, quarter, y))
    first, second = (operator.outputs[0] for operator in model.subgraphs[0].operators)
    expected = column(QUARTERS[name])

    recording = started(name).run(model.source, [INPUT], intermediates=True)

    assert_same_bits(recording.outputs, [3 * expected])
    assert recording.tensors.keys() == {first, second}
    assert_same_bits([recording.tensors[first], recording.tensors[second]], [expected, 3 * expected])


def test_intermediates_include_a_filter_banks_uint64(started):
    model = micro_rt.load(GOLDEN / "models" / "audio_front_end.tflite")
    (sums,) = (each for each in model.main.tensors if each.type == "uint64")
    silence = np.zeros((1, *model.inputs[0].shape), np.int16)
    shown = started("tflm").run(model.source, [silence], intermediates=True).tensors
    assert_same_bits([shown[sums.index]], [np.zeros((1, *sums.shape), np.uint64)])


@pytest.mark.parametrize("name", ["tflm", "litert-ref"])
def test_the_installed_version_is_the_modelled_one(started, name):
    assert started(name).version == ORACLES[name].version


def test_tflm_aborts_on_512_equal_logits_and_runs_the_next_model(started):
    softmax = build(layer("SOFTMAX", [tensor("int8", (1, 512), 0.1)], tensor("int8", (1, 512), 1 / 256, -128), beta=1))
    with pytest.raises(OracleAbortError, match=r"tflm died \(signal 6"):
        started("tflm").run(softmax.source, [np.zeros((1, 1, 512), np.int8)])

    quarter = build(times(1, tensor("int8", (6, 1), 1.0), tensor("int8", (6, 1), 4.0)))
    assert_same_bits(started("tflm").run(quarter.source, [INPUT]).outputs, [column(QUARTERS["tflm"])])


def test_tflm_refuses_an_operator_that_it_lacks(started):
    model = build(layer("SIGN", [tensor("float32", (2,))], tensor("float32", (2,))))
    with pytest.raises(OracleRefusalError, match="SIGN"):
        started("tflm").run(model.source, [np.zeros((1, 2), np.float32)])
