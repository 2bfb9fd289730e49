"""Compressed constants: reading and writing the metadata, damaged streams, and which runtime expands what."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, layer, tensor
from micro_rt.model.writer import serialize
from micro_rt.runtime.api import program_for
from micro_rt.runtime.program import prepare
from micro_rt.targets.history.changes import tflm_as_of
from micro_rt.targets.names import parse_target
from micro_rt.workbench.case import LayerCase
from tests.support.commands import cli, saved
from tests.support.compressed_models import (
    compressed_dense,
    decode_inputs,
    huffman_inputs,
    packed_indexes,
    with_metadata,
)  # fmt: skip
from tests.support.recordings import RECORDINGS

X = [np.float32([[[1, 10, 100, 1000]]])]
VALUES = np.int8([3, 3, -7, 3, 100, 3, -7, 3])
METHODS = {
    "lookup": decode_inputs(0, packed_indexes([0, 0, 1, 0, 2, 0, 1, 0], 2), np.int8([3, -7, 100]), 2, 3),
    "pruning": decode_inputs(2, packed_indexes([1] * 8, 1), VALUES),
    "huffman": huffman_inputs(VALUES, 1, "uint16"),
}


def decoding(inputs, size=8):
    return build(layer("TFLM_DECODE", inputs, tensor("int8", (size,))))


def test_the_values_are_expanded_and_the_file_keeps_the_indexes():
    model = pickle.loads(pickle.dumps(compressed_dense()))
    for each in (model, micro_rt.load(serialize(model))):
        (weights,) = (tensor for tensor in each.main.tensors if tensor.compression)
        assert (weights.data.tolist(), weights.compression.indexes[0]) == ([[1, 2, 1, 2], [2, 2, 1, 1]], 0b01011100)


def test_a_kernel_case_with_other_weights_is_written_with_those():
    (step,) = program_for(compressed_dense(), "tflm").steps
    case = LayerCase.of(step.node, {0: X[0]}).with_values(1, np.zeros((2, 4), np.float32))
    assert micro_rt.run(micro_rt.load(serialize(case.model())), X, "tflm")[0].tolist() == [[[0, 0]]]


def test_what_is_written_again_runs_as_recorded(wheels):
    case = RECORDINGS["custom/lut_metadata_int8_layer_002"]
    assert np.array_equal(wheels.run("tflm", serialize(case.model()), case.arrays("input")), case.arrays("tflm"))


@pytest.mark.parametrize(
    ("blank", "indexes", "width", "reason"),
    [
        (tensor("int8", (2,)), [0, 1], 8, "compressed to 8 bits"),
        (tensor("int8", (2,)), [0, 3], 2, "entry 3 of a table of 2"),
        (tensor("int8", (40,)), [0, 1], 1, "needs 5 bytes of indexes"),
        (tensor("uint8", (2,)), [0, 1], 1, r"uint8\[2\] cannot be"),
        (tensor("int8", (1, 2, 1), [1, 1], axis=1), [0, 0], 1, "first or last axis"),
    ],
)
def test_metadata_that_does_not_fit_its_tensor(blank, indexes, width, reason):
    with pytest.raises(micro_rt.ModelError, match=reason):
        build(layer("CONCATENATION", [with_metadata(blank, indexes, width, [1, 2])], blank))


@pytest.mark.parametrize("target", ["tflm", "tflm-2025.10"])
def test_builds_with_compression(target):
    assert micro_rt.run(compressed_dense(), X, target)[0].tolist() == [[[2121, 1122]]]


def test_the_desktop_notices_the_short_buffer(wheels):
    assert "invalidly specified" in str(wheels.run("litert-ref", compressed_dense().source, X))
    with pytest.raises(micro_rt.StatusError, match="compressed for TFLM"):
        micro_rt.run(compressed_dense(), X, "litert-ref")


def test_the_glue_insists_on_a_build_with_compression(tmp_path):
    cli("golden", saved(compressed_dense(), tmp_path), "-o", tmp_path / "bundle", "--count", 2, "--glue")
    assert "#ifndef USE_TFLM_COMPRESSION\n#error" in (tmp_path / "bundle/golden_glue.cc").read_text("ascii")


@pytest.mark.parametrize(
    ("day", "methods"),
    [("2025-10-16", ""), ("2025-10-17", "lookup"), ("2025-10-30", "lookup pruning"), ("2025-10-31", " ".join(METHODS))],
)
def test_each_method_of_decoding_has_its_date(day, methods):
    target = replace(parse_target("tflm"), runtime=tflm_as_of(day))
    assert [name for name, each in METHODS.items() if not prepare(decoding(each), target).failures] == methods.split()


@pytest.mark.parametrize("method", METHODS)
def test_a_stream_or_a_table_that_ends_too_soon(method):
    stream, table = METHODS[method]
    assert program_for(decoding([stream, table]), "tflm").steps[0].call.params.expanded[0].tolist() == VALUES.tolist()
    shorter = replace(table, shape=(table.size - 2,), data=table.data[:-2])
    for model in (decoding([stream, shorter]), decoding([stream, table], 33 if method == "pruning" else 32)):
        with pytest.raises(micro_rt.UndefinedResultError, match=r"entry|bytes|codes end"):
            program_for(model, "tflm").require_runnable()
