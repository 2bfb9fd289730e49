"""A short, seeded round of what ``long_run`` does at length."""

from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzz.readers import READERS, shrunken_limits

EXAMPLES = {"model": 300, "jit": 20, "commands": 30, "c-array": 100, "dump": 150, "bundle": 40}


@pytest.mark.parametrize("name", READERS)
def test_damaged_bytes_give_a_result_or_an_error(name, tmp_path, monkeypatch):
    for variable, value in shrunken_limits(1000).items():
        monkeypatch.setenv(variable, value)
    reader, outcomes = READERS[name], Counter()

    @settings(max_examples=EXAMPLES[name])
    @given(st.integers(0, 2**64).map(Random).map(reader.damaged))
    def attempt(case):
        outcomes[reader.attempt(case, tmp_path)] += 1

    attempt()
    assert 0 < outcomes["refused"] < outcomes.total()
