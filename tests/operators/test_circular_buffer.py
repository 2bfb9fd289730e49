"""A CIRCULAR_BUFFER with a stride skips the layers after it, and every tool must know."""

import zlib

import numpy as np
import pytest

import micro_rt
from micro_rt.bundles.bundle import read_bundle
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from tests.differential.comparison import compare
from tests.support.commands import cli, saved
from tests.support.random_models import Case
from tests.support.streaming_layers import buffered, strided_maximum

STREAM = np.int8([[1, 9], [5, 2], [7, 0], [3, 4], [8, 8]]).reshape(5, 1, 1, 1, 2)
MAXIMA = [[-3, -3], [5, 9], [5, 9], [7, 4], [7, 4]]


@pytest.mark.parametrize("engine", ["reference", "jit"])
def test_the_last_result_stays_until_the_next_stride(engine):
    assert micro_rt.run(strided_maximum(), [STREAM], "tflm", engine=engine)[0].reshape(5, 2).tolist() == MAXIMA


def test_an_output_that_is_skipped_has_no_value():
    with pytest.raises(micro_rt.UndefinedResultError, match=r"layer 0 .* ends the invocation early, with status 15"):
        micro_rt.run(strided_maximum(keeps_result=False), [STREAM], "tflm")


def test_a_buffer_that_is_no_variable_holds_only_its_newest_slot(wheels):
    x, history, newest = (tensor("int8", (1, slots, 1, 2), 1.0) for slots in (1, 3, 1))
    first = layer("CIRCULAR_BUFFER", [x], history, cycles_max=1)
    cut = layer("SLICE", [history, constant("int32", [0, 2, 0, 0]), constant("int32", newest.shape)], newest)
    assert compare(Case(build(first, cut), [STREAM]), "tflm", wheels) == "equal"
    assert compare(Case(build(first), [STREAM]), "tflm", wheels) == "undefined (depends on memory)"


def test_the_fifth_buffer_of_one_shape_has_no_stride(wheels):
    """The first model sets upstream's counter to 0, whatever the runtime loaded before."""
    x = tensor("int8", (1, 1, 2, 96), 1.0)
    layers = [buffered(x, 2) for _ in range(5)]
    stream = [np.arange(40 * x.size).astype(np.int8).reshape(40, *x.shape)]
    for each in ([buffered(x, 5)], layers, [*layers, buffered(x, 1, cycles_max=1)]):
        assert compare(Case(build(*each), stream), "tflm", wheels) == "equal"
    with pytest.raises(micro_rt.NotModelledError, match="models that the firmware loaded before"):
        micro_rt.run(link(subgraph(*layers[:2])), stream, "tflm")


def test_the_commands_follow_the_stride(tmp_path):
    np.save(tmp_path / "stream.npy", STREAM)
    model = (saved(strided_maximum(), tmp_path), "--input", tmp_path / "stream.npy")
    assert "runs for the vectors 1, 3 and so on" in cli("explain", *model, "--layer", 1, "--vector", 2, expect=2).err
    assert "the buffer at [0,1,0,0]" in cli("explain", *model, "--layer", 0, "--vector", 1, "--index", 0).out
    cli("golden", *model, "-o", tmp_path / "whole", "--count", 5, "--glue", "--layers")
    assert "|| status == tflite::kTfLiteAbort" in (tmp_path / "whole/golden_glue.cc").read_text("ascii")
    cli("cut", tmp_path / "whole", "--layer", 1, "-o", tmp_path / "pool")
    assert read_bundle(tmp_path / "pool").vectors.outputs[0].reshape(-1, 2).tolist()[:2] == MAXIMA[1::2]


def test_a_log_of_layers_lacks_those_that_were_skipped(tmp_path):
    np.save(tmp_path / "stream.npy", STREAM[:2])
    model = (saved(strided_maximum(), tmp_path), "--input", tmp_path / "stream.npy", "--dump", tmp_path / "log")
    lines = ["vector 0 layer 0: -3 -3 1 9", "vector 1 layer 0: 1 9 5 2", "vector 1 layer 1: 5 9"]
    (tmp_path / "log").write_text("\n".join([*lines, "vector 1 layer 2: 5 9", ""]), "ascii")
    assert "MATCH" in cli("check", *model).out
    (tmp_path / "log").write_text("\n".join([*lines, ""]), "ascii")
    assert "of vector 1, and lacks the output" in cli("check", *model, expect=2).err


def test_a_skipped_layer_is_no_evidence_and_excuses_no_other_vector(tmp_path):
    np.save(tmp_path / "stream.npy", STREAM[:2])
    model = (saved(strided_maximum(), tmp_path), "--input", tmp_path / "stream.npy", "--dump", tmp_path / "log")
    (tmp_path / "log").write_text("vector 0 layer 1: 1 1\n", "ascii")
    assert "nothing can be compared" in cli("check", *model, "--layer", 1, expect=2).err
    for values, code in (([5, 9], 0), ([5, 8], 1)):
        lines = (f"vector {vector} layer 1 CRC32: 0x{zlib.crc32(bytes(values)):08X}\n" for vector in (0, 1))
        (tmp_path / "log").write_text("".join(lines), "ascii")
        cli("check", *model, "--layer", 1, expect=code)
