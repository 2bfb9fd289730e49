"""No proof passes a layer that can leave an input without a result."""

import ast
import inspect
import pkgutil
from functools import cache
from importlib import import_module

import numpy as np
import pytest

import micro_kernels.operators
import micro_rt
from micro_kernels.status import OutsideModelError, Status, UndefinedBehaviourError
from micro_rt.diagnosis.proof import prove
from micro_rt.diagnosis.proof.gaps import MAY_RAISE
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from tests.support.streaming_layers import strided_maximum


def named(expression, function):
    """What a name, or a module's attribute, stands for in a function."""
    if isinstance(expression, ast.Attribute) and inspect.ismodule(module := named(expression.value, function)):
        return getattr(module, expression.attr, None)
    return function.__globals__.get(expression.id) if isinstance(expression, ast.Name) else None


@cache
def can_raise(function):
    function = inspect.unwrap(function)
    used = [named(each, function) for each in ast.walk(ast.parse(inspect.getsource(function)))]
    return any(
        each is UndefinedBehaviourError
        or each is OutsideModelError
        or (inspect.isfunction(each) and each.__module__.startswith("micro_kernels") and can_raise(each))
        for each in used
        if each is not function
    )


def test_every_kernel_that_can_raise_is_listed():
    package = micro_kernels.operators
    modules = [import_module(f"{package.__name__}.{each.name}") for each in pkgutil.iter_modules(package.__path__)]
    functions = {each for module in modules for _, each in inspect.getmembers(module, inspect.isfunction)}
    raising = {each for each in functions if each.__annotations__.get("return") is Status and can_raise(each)}
    assert len(raising) > 15
    assert not raising - set(MAY_RAISE)


def log_softmax(length):
    return build(layer("LOG_SOFTMAX", [tensor("int8", (1, length), 0.1)], tensor("int8", (1, length), 1 / 16, 127)))


def gather(index):
    return build(layer("GATHER", [tensor("int8", (3,), 0.1), constant("int32", [index])], tensor("int8", (1,), 0.1)))


@pytest.mark.parametrize(
    ("failing", "sound"),
    [
        (log_softmax(4096), log_softmax(4095)),
        (gather(3), gather(2)),
        (strided_maximum(keeps_result=False), strided_maximum()),
    ],
)
def test_a_model_is_proved_the_same_as_itself_only_if_it_has_a_result(failing, sound):
    def zeros(model):
        return [np.zeros((1, *each.shape), each.dtype) for each in model.inputs]

    with pytest.raises(micro_rt.MicroRtError):
        micro_rt.run(failing, zeros(failing), "tflm")
    assert not prove(*2 * [program_for(failing, "tflm")])
    micro_rt.run(sound, zeros(sound), "tflm")
    assert prove(*2 * [program_for(sound, "tflm")])


@pytest.mark.parametrize("name", ["MEAN", "SUM"])
def test_a_reduction_that_rescales_in_floats_is_known_not_to_be_modelled_on_xtensa(name):
    model = build(layer(name, [tensor("int8", (1, 3), 0.1), constant("int32", [1])], tensor("int8", (1,), 0.2)))
    with pytest.raises(micro_rt.NotModelledError, match=f"layer 0 .{name}. is not modelled"):
        prove(*2 * [program_for(model, "tflm-2023.02@esp32")])
