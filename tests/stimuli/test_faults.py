"""The faults at the ends of ranges equal their definitions, and golden vectors see them or say that they do not."""

import numpy as np
import pytest

from micro_rt import load
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.batch import execute
from micro_rt.stimuli.aiming import aimed_vectors, measure
from micro_rt.stimuli.faults import faults_of
from tests.support.commands import cli, saved
from tests.support.paths import MODELS

FLOATS = [tensor("float32", (1, 5)) for _ in range(4)]
RELU6 = build(layer("RELU6", FLOATS[:1], FLOATS[1]))
SOFTMAX = build(layer("SOFTMAX", [tensor("int8", (1, 2), 0.5)], tensor("int8", (1, 2), 1 / 256, -128), beta=1))


def dense(depth, bias):
    """It sums its inputs, and divides by 1,024."""
    constants = constant("int8", np.ones((1, depth)), 1.0), constant("int32", [bias], 1.0)
    return build(
        layer("FULLY_CONNECTED", [tensor("int8", (1, depth), 1.0), *constants], tensor("int8", (1, 1), 1024.0))
    )


@pytest.mark.parametrize(
    ("name", "model", "target", "x", "expected"),
    [
        ("upper-clamp-dropped", RELU6, "tflm", [-1, 0, 6, 7, 1e9], [0, 0, 6, 7, 1e9]),
        ("upper-clamp-dropped", RELU6, "onert-micro", [0, 0, 6, 7, 1e9], [0, 0, 6, 7, 1e9]),
        ("upper-clamp-dropped", dense(1, 130 * 1024), "tflm", [0], [130 - 256]),
        ("leftover-outputs-dropped", RELU6, "tflm", [1, 2, 3, 4, 5], [1, 2, 3, 4, 0]),
        ("softmax-wraps", SOFTMAX, "tflm", [100, -100], [-128, -128]),
        ("softmax-wraps", SOFTMAX, "onert-micro", [100, 0], [-128, -128]),
        ("softmax-wraps", SOFTMAX, "tflm", [5, 5], [0, 0]),
        ("16-bit-sum", dense(512, 1024), "tflm", [80] * 512, [40 - 64 + 1]),
        ("16-bit-bias", dense(1, 65 * 1024), "tflm", [0], [1]),
        ("8-bit-counter", dense(288, 0), "tflm", [64] * 288, [2]),
    ],
)
def test_a_fault_gives_what_its_sentence_says(name, model, target, x, expected):
    program = program_for(model, target)
    (call,) = (call for fault, call in faults_of(program.steps[0].call) if fault.name == name)
    faulty = program.with_calls({program.steps[0]: call})
    assert execute(faulty, [np.array([[x]], model.inputs[0].dtype)]).outputs[0].ravel().tolist() == expected


@pytest.mark.parametrize("target", ["tflm", "onert-micro"])
@pytest.mark.parametrize(("scale", "can_wrap"), [(0.0146, False), (0.025, True)])
def test_a_softmax_that_cannot_reach_1_cannot_wrap(target, scale, can_wrap):
    """Two classes must lie ln(511) = 6.24 apart, and 255 codes span 3.72 or 6.38."""
    model = build(layer("SOFTMAX", [tensor("int8", (1, 2), scale)], tensor("int8", (1, 2), 1 / 256, -128), beta=1))
    names = {fault.name for fault, _ in faults_of(program_for(model, target).steps[0].call)}
    assert ("softmax-wraps" in names) == can_wrap


@pytest.mark.parametrize("count", [None, 1])
def test_a_relu_fails_the_vectors_of_relu6(count):
    vectors, _ = aimed_vectors(program_for(RELU6), count)
    assert np.any(np.maximum(vectors.inputs[0], 0) != vectors.outputs[0])
    assert np.isfinite(vectors.inputs[0]).all()


@pytest.mark.parametrize(("name", "count"), [("digits_int8", 1), ("streaming_int8", 6)])
def test_with_layers_a_fault_counts_if_any_tensor_differs(name, count):
    program = program_for(load(MODELS / f"{name}.tflite"))
    vectors, strength = aimed_vectors(program, count, effort=0.1, with_layers=True, engine="reference")
    keep = [each.index for step in program.steps for each in step.node.outputs if each.type == "int8"]

    def layers(program):
        tensors = execute(program, vectors.inputs, keep=keep, engine="reference").tensors
        return [tensors[index].tobytes() for index in keep]

    right = layers(program)
    faulty = (program.with_calls({step: call}) for step in program.steps for _, call in faults_of(step.call))
    assert strength.is_exact
    assert strength.caught == sum(layers(each) != right for each in faulty)
    assert strength == measure(program, vectors, with_layers=True)


def test_outputs_that_show_little_get_a_warning(tmp_path):
    def golden(*layers, flags=()):
        return cli("golden", saved(build(*layers), tmp_path), "-o", tmp_path / "b", "--json", *flags)

    x, y, z, _ = FLOATS
    zeros, infinities = (constant("float32", np.full((1, 5), each)) for each in (0, np.inf))
    assert golden(layer("NEG", [x], y)).json["doubts"] == []
    rectified = golden(layer("RELU", [x], y), layer("MUL", [y, zeros], z))
    assert "nearly constant: 8 of the 8 vectors" in rectified.err
    assert "--layers" in rectified.json["doubts"][0]
    undefined = golden(layer("MUL", [x, zeros], y), layer("MUL", [y, infinities], z), flags=["--layers"])
    assert "output 0 is all NaN" in undefined.err
    assert "--layers" not in undefined.err
