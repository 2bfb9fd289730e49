"""Files that a runtime cannot load as they are."""

import struct
from dataclasses import replace

import flatbuffers
import numpy as np
import pytest
from circle_schema.v0_10 import circle

import micro_rt
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.model.writer import serialize
from micro_rt.targets.names import parse_target


def test_onert_micro_takes_a_tensor_with_an_empty_list_of_data_for_a_constant():
    model = build(layer("ABS", [tensor("float32", (2,))], tensor("float32", (2,))))
    root, builder = circle.Model.ModelT.InitFromPackedBuf(model.source), flatbuffers.Builder()
    root.buffers[0].data = []
    builder.Finish(root.Pack(builder), b"TFL3")
    old = micro_rt.load(bytes(builder.Output()))
    assert "empty list of data" in parse_target("onert-micro").runtime.conversion_needed(old)
    assert parse_target("tflm").runtime.conversion_needed(old) is None
    assert parse_target("onert-micro").runtime.conversion_needed(model) is None


def test_a_model_without_its_weights_and_a_weight_only_file_are_named(tmp_path):
    x, y = (tensor("float32", (1, 2)) for _ in range(2))
    weights = constant("float32", np.ones((2, 2)))
    model = build(layer("FULLY_CONNECTED", [x, weights], y))
    graph = model.subgraphs[0]
    emptied = replace(graph, tensors=tuple(replace(each, data=None) for each in graph.tensors))
    (tmp_path / "model.circle").write_bytes(serialize(replace(model, subgraphs=(emptied,))))
    with pytest.raises(micro_rt.NotModelledError, match="weight-only files"):
        micro_rt.run(micro_rt.load(tmp_path / "model.circle"), [np.zeros((1, 1, 2), np.float32)], "onert-micro")

    (tmp_path / "model.wof").write_bytes(struct.pack("<HBxI", 429, 1, 3) + bytes(28))
    with pytest.raises(micro_rt.MicroRtError, match="weight-only file or training checkpoint"):
        micro_rt.load(tmp_path / "model.wof")
