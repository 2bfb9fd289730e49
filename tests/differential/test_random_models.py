"""A few random models per operator against the real wheels. long_run.py tries many more."""

import numpy as np
import pytest
from hypothesis import given, seed, settings

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.targets.names import parse_target
from tests.differential.comparison import RECIPES, compare
from tests.differential.long_run import generate
from tests.differential.rewrites import REWRITES, rewritten
from tests.support.random_models import Case, cases
from tests.support.real_runtimes import LIVE_TARGETS

NO_BITS_PREDICTED = {
    ("litert-ref", name)
    for name in parse_target("tflm").runtime.operators
    if name == "UNIDIRECTIONAL_SEQUENCE_LSTM" or name not in parse_target("litert-ref").runtime.operators
}
REWRITTEN_RECIPES = {
    "shrunk": ("DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "chain"),
    "no_zero_point": ("DEQUANTIZE", "CONV_2D"),
    "no_options": ("MIRROR_PAD", "FULLY_CONNECTED"),
    "int64_operands": ("TRANSPOSE", "PAD"),
}
"""Where a rewrite bears on particular operators."""


def division(type_name, dividend, divisor):
    inputs = [tensor(type_name, (1,), 1.0 if type_name == "int8" else None) for _ in range(3)]
    model = build(layer("DIV", inputs[:2], inputs[2]))
    return Case(model, [np.full((1, 1), value, type_name) for value in (dividend, divisor)])


def test_every_operator_has_a_recipe():
    assert {*parse_target("tflm").runtime.operators, *parse_target("onert-micro").runtime.operators} <= set(RECIPES)


@pytest.mark.parametrize("name", [*parse_target("tflm").runtime.operators, "chain", "compression metadata"])
@pytest.mark.parametrize("target", LIVE_TARGETS)
def test_random_models_agree(name, target, wheels):
    outcomes, predicted = set(), (target, name) not in NO_BITS_PREDICTED
    for attempt in range(20 if predicted else 1):  # until a model runs: a refusal on both sides says little

        @seed(attempt)
        @settings(max_examples=40 if name == "chain" else 10)
        @given(cases(RECIPES[name]))
        def agree(case):
            outcomes.add(compare(case, target, wheels))

        agree()
        if "equal" in outcomes:
            break
    assert ("equal" in outcomes) == predicted, outcomes


@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize("target", LIVE_TARGETS)
def test_rewritten_models_agree(rewrite, target, wheels):
    recipes = (rewritten(RECIPES[name], REWRITES[rewrite]) for name in REWRITTEN_RECIPES.get(rewrite, ("chain",)))
    outcomes = {compare(case, target, wheels) for recipe in recipes for case in generate(recipe, 5, 0)}
    assert outcomes - {"not modelled"}


@pytest.mark.parametrize(
    ("target", "type_name", "outcome"),
    [
        ("tflm", "int32", "refused"),
        ("tflm", "int8", "undefined (accepts invalid values)"),
        ("litert-ref", "int32", "refused"),
        ("litert-ref", "int8", "refused"),
    ],
)
def test_division_by_zero(target, type_name, outcome, wheels):
    assert compare(division(type_name, 5, 0), target, wheels) == outcome


@pytest.mark.parametrize(("begin", "symptom"), [((0, 1), "accepts invalid values"), ((1, 1), "depends on memory")])
def test_a_slice_that_spills_into_the_next_row_or_beyond(begin, symptom, wheels):
    operands = [constant("float32", [[1, 2], [3, 4]]), tensor("int32", (2,)), constant("int32", [1, 2])]
    case = Case(build(layer("SLICE", operands, tensor("float32", (1, 2)))), [np.array([begin], np.int32)])
    assert compare(case, "tflm", wheels) == f"undefined ({symptom})"


@pytest.mark.parametrize("divisor", [2, 0], ids=["computes", "refuses"])
@pytest.mark.parametrize("target", LIVE_TARGETS)
def test_a_false_verdict_of_undefined_is_caught(target, divisor, wheels, monkeypatch):
    def predict_nothing(*_, **__):
        raise micro_rt.UndefinedResultError("made up")

    monkeypatch.setattr(micro_rt, "run", predict_nothing)
    with pytest.raises(AssertionError, match="shows no fault"):
        compare(division("int32", 5, divisor), target, wheels)
