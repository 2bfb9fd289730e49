"""A few random models per operator against the real wheels. long_run.py tries many more."""

import importlib.metadata

import pytest
from hypothesis import given, seed, settings

from micro_rt.oracles import ORACLES, Oracle
from micro_rt.targets.names import parse_target
from tests.differential.comparison import RECIPES, compare
from tests.support.random_models import cases


@pytest.fixture(scope="module", params=["tflm", "litert-ref"])
def oracle(request):
    distribution = ORACLES[request.param].distribution
    if not any(importlib.metadata.distributions(name=distribution)):
        pytest.skip(f"{distribution} is not installed")
    with Oracle(request.param) as started:
        yield started


def test_every_operator_has_a_recipe():
    assert {*parse_target("tflm").runtime.operators, *parse_target("onert-micro").runtime.operators} <= set(RECIPES)


@pytest.mark.parametrize("name", [*parse_target("tflm").runtime.operators, "chain"])
def test_random_models_agree(name, oracle):
    outcomes = set()
    for attempt in range(8):  # until a model runs: a refusal on both sides says little

        @seed(attempt)
        @settings(max_examples=40 if name == "chain" else 10)
        @given(cases(RECIPES[name]))
        def agree(case):
            outcomes.add(compare(case, oracle))

        agree()
        if "equal" in outcomes:
            return
    assert oracle.spec.name != "tflm", f"TFLM ran none of the models: {outcomes}"
