"""The writer and the builder."""

from dataclasses import replace

import numpy as np
import pytest
from circle_schema.v0_10 import circle

from micro_rt import load
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.model.graph import ABSENT
from micro_rt.model.writer import serialize
from micro_rt.oracles.oracle import Oracle
from tests.support.bits import assert_same_bits
from tests.support.recordings import RECORDINGS

X, Y, Z = (tensor("float32", (1, 2), name=name) for name in "xyz")


def contents(model):
    def of_tensor(each):
        arrays = [None if array is None else array.tobytes() for array in (each.data, each.scales, each.zero_points)]
        axis = each.quantization and each.quantization.axis
        return each.name, each.type, each.shape, each.is_variable, axis, arrays

    return [
        (graph.name, graph.inputs, graph.outputs, [*map(of_tensor, graph.tensors)], [*map(vars, graph.operators)])
        for graph in model.subgraphs
    ]


def unpacked(model):
    """As the generated bindings read the file."""
    return circle.Model.ModelT.InitFromPackedBuf(model.source)


@pytest.mark.parametrize("name", list(RECORDINGS)[::30])
def test_a_recorded_model_survives_writing(name):
    model = RECORDINGS[name].model()
    again = load(serialize(model))
    assert (again.format, contents(again)) == (model.format, contents(model))
    assert serialize(again) == again.source


@pytest.mark.parametrize(("target", "module"), [("tflm", "tflite_micro"), ("litert-ref", "ai_edge_litert")])
def test_a_real_runtime_computes_the_same_from_the_written_file(target, module):
    pytest.importorskip(module)
    with Oracle(target) as oracle:
        for name in ("models/digits_per_channel_int8", "models/digits_float32", "models/streaming_int8"):
            recorded = RECORDINGS[name]
            written = serialize(recorded.model())
            assert_same_bits(oracle.run(written, recorded.arrays("input")).outputs, recorded.arrays(target))


@pytest.mark.parametrize(
    ("type_name", "values", "data"),
    [("int4", [-1, -8, 7], b"\x8f\x07"), ("uint4", [15, 8], b"\x8f"), ("int2", [0, 1, -2, -1, 1], b"\xe4\x01")],
)
def test_packed_values_fill_each_byte_from_its_low_bits(type_name, values, data):
    model = build(layer("CAST", [constant(type_name, values)], Y))
    assert unpacked(model).buffers[1].data.tobytes() == data


def test_buffers_start_on_16_byte_boundaries():
    model = build(layer("ADD_N", [constant("int8", np.arange(length)) for length in (1, 3, 17)], Y))
    start = np.frombuffer(model.source, np.uint8).ctypes.data
    assert [(each.data.ctypes.data - start) % 16 for each in unpacked(model).buffers[1:]] == [0, 0, 0]


def test_both_operator_codes_are_written_once():
    layers = [layer(name, [X], Y) for name in ("CONV_2D", "CUMSUM", "GRU", "CONV_2D")]
    model = link(subgraph(*layers), file_format="circle")
    codes = [(each.deprecatedBuiltinCode, each.builtinCode) for each in unpacked(model).operatorCodes]
    assert (model.source[4:8], codes) == (b"CIR0", [(3, 3), (127, 128), (-5, -5)])


def test_each_format_has_its_own_number_for_uint4():
    graph = subgraph(layer("CAST", [tensor("uint4", (2,))], Y))
    models = (link(graph, file_format=each) for each in ("tflite", "circle"))
    assert [unpacked(each).subgraphs[0].tensors[0].type for each in models] == [20, -1]


def test_only_the_offline_memory_plan_is_kept_of_the_metadata():
    model = replace(build(layer("ABS", [X], Y)), metadata={"OfflineMemoryAllocation": b"plan", "author": b"x"})
    assert load(serialize(model)).metadata == {"OfflineMemoryAllocation": b"plan"}


def test_the_inputs_are_what_nothing_provides():
    state = tensor("float32", (1, 2), variable=True)
    model = build(layer("ADD_N", [X, constant("float32", [1, 2]), None, state, X], Y), layer("ABS", [Y], Z))
    assert [[each.name for each in ends] for ends in (model.inputs, model.outputs)] == [["x"], ["z"]]
    assert model.main.operators[0].inputs == (0, 1, ABSENT, 2, 0)


def test_inputs_and_outputs_can_be_named_in_any_order():
    model = link(subgraph(layer("SUB", [X, Y], Z), inputs=[Y, X], outputs=[Z, X]))
    assert [[each.name for each in ends] for ends in (model.inputs, model.outputs)] == [["y", "x"], ["z", "x"]]


def test_several_scales_quantize_along_an_axis():
    model = build(layer("DEQUANTIZE", [constant("int8", [[1, 2]], [0.5, 0.25], 3, axis=1)], Y))
    stored = unpacked(model).subgraphs[0].tensors[0].quantization
    assert (stored.scale.tolist(), stored.zeroPoint.tolist(), stored.quantizedDimension) == ([0.5, 0.25], [3, 3], 1)


def test_an_option_that_the_operator_lacks_is_not_dropped_silently():
    with pytest.raises(KeyError, match="stride_w"):
        build(layer("ADD", [X, X], Y, stride_w=2))
