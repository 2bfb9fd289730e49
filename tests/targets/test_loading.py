"""Files that a runtime cannot load as they are."""

import flatbuffers
from circle_schema.v0_10 import circle

import micro_rt
from micro_rt.model.builder import build, layer, tensor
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
