"""The catalogue of hazards, and the pages that are generated from the tables."""

import re

import pytest

import micro_rt
from docs.catalogue import hazard_catalogue
from docs.generate import pages
from micro_rt.model.schema import OPERATOR_CODES
from micro_rt.targets.hazard import Harm
from micro_rt.targets.names import parse_target
from tests.support.hazard_examples import EXAMPLES, HAZARDS_BY_TARGET, example

CATALOGUE = hazard_catalogue()


@pytest.mark.parametrize(("hazard", "target"), HAZARDS_BY_TARGET)
def test_micro_rt_reports_the_hazard_in_its_example(hazard, target):
    (model, inputs), mark = example(hazard, target), f"[{hazard.id}]"
    if hazard.harm is Harm.REPEATABLE:
        with pytest.warns(micro_rt.HazardWarning) as caught:
            micro_rt.run(model, inputs, target=target)
        messages = [str(each.message) for each in caught]
        assert any(text.startswith(mark) and text.endswith(f"{hazard.advice} ({hazard.name})") for text in messages)
    else:
        with pytest.raises(micro_rt.UndefinedResultError, match=re.escape(f"{hazard.advice} {mark} ({hazard.name})")):
            micro_rt.run(model, inputs, target=target)


def test_ids_are_unique_and_cover_q1_to_q20():
    ids = [hazard.id for hazard in CATALOGUE]
    assert sorted(ids) == sorted(EXAMPLES)
    assert {f"Q{number}" for number in range(1, 21)} <= {each.partition("-")[0] for each in ids}


def test_names_are_unique_and_in_kebab_case():
    names = [hazard.name for hazard in CATALOGUE]
    assert len(set(names)) == len(names)
    assert not [name for name in names if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", name)]


@pytest.mark.parametrize(("target", "count"), [("onert-micro", 77), ("tflm", 100), ("cmsis-nn", 100)])
def test_the_tables_have_every_builtin(target, count):
    assert len(parse_target(target).runtime.operators.keys() & OPERATOR_CODES) == count


def test_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is stale: run `make docs`"
