"""A short, seeded round of what ``long_run`` does at length."""

from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.readers.dumps import parse_dump
from tests.fuzz.readers import READERS, shrunken_limits
from tests.support.commands import cli, saved

EXAMPLES = {"model": 150, "jit": 10, "commands": 20, "c-array": 60, "dump": 100, "bundle": 30}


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


def test_a_complex_axis_is_not_cut_down_to_its_real_part():
    halves = [tensor("float32", (1,)) for _ in range(2)]
    model = build(layer("SPLIT", [constant("complex64", 0), tensor("float32", (2,))], halves, num_splits=2))
    with pytest.raises(micro_rt.NotModelledError, match="input 0 holds complex numbers"):
        micro_rt.run(model, [np.zeros((1, 2), np.float32)], "tflm")


@pytest.mark.parametrize("name", ["ABS", "QUANTIZE"])
def test_an_operator_with_an_output_too_many_is_not_modelled(name):
    outputs = [tensor("float32", (2,)) if name == "ABS" else tensor("int8", (2,), 0.5, 0) for _ in range(2)]
    model = build(layer(name, [tensor("float32", (2,))], outputs))
    with pytest.raises(micro_rt.NotModelledError, match="its kernel does not write 2 outputs"):
        micro_rt.run(model, [np.zeros((1, 2), np.float32)], "onert-micro")


def test_a_hash_sign_in_a_label_is_no_index():
    assert parse_dump(b"row #: 1 2\nrow 5: 3 4 5\n", count=3).values.tolist() == [3, 4, 5]


def test_a_signalling_nan_in_an_input_file_gives_no_warning(tmp_path):
    model = build(layer("ABS", [tensor("float32", (1,))], tensor("float32", (1,))))
    (tmp_path / "x.bin").write_bytes(b"\x01\x00\x80\x7f")
    outcome = cli("run", saved(model, tmp_path), "--input", tmp_path / "x.bin", "--json")
    assert outcome.json["outputs"][0]["raw"] == [["NaN"]]
