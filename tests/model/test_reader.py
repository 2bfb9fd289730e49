import dataclasses

import numpy as np
import pytest
from circle_schema.v0_10 import circle

from micro_rt import ModelError, NotModelledError, load
from tests.support.bits import assert_same_bits
from tests.support.flatbuffer_tables import model_file, table
from tests.support.paths import GOLDEN

TYPES, OPTIONS = circle.TensorType.TensorType, circle.BuiltinOptions.BuiltinOptions
DIGITS = GOLDEN / "models" / "digits_per_channel_int8.tflite"
FLOATS = table("Tensor", name="x", shape=[2])


def stored(type_code, shape, data):
    buffers = [table("Buffer"), table("Buffer", data=list(data))]
    return model_file([table("Tensor", name="w", type=type_code, shape=shape, buffer=1)], buffers=buffers)


def only_operator(code, identifier=b"TFL3", **fields):
    data = model_file([FLOATS], [table("Operator", **fields)], identifier=identifier, operatorCodes=[code])
    return load(data).main.operators[0]


@pytest.mark.parametrize(
    ("narrow", "wide", "identifier", "name"),
    [
        (3, 0, b"TFL3", "CONV_2D"),
        (3, 3, b"TFL3", "CONV_2D"),
        (0, 3, b"TFL3", "CONV_2D"),
        (0, 0, b"TFL3", "ADD"),
        (127, 128, b"TFL3", "CUMSUM"),
        (127, 9999, b"TFL3", "BUILTIN_9999"),
        (-5, -5, b"CIR0", "GRU"),
        (-5, 0, b"CIR0", "GRU"),
        (0, -2, b"CIR0", "INSTANCE_NORM"),
    ],
)
def test_an_operator_is_named_by_its_old_or_its_new_code(narrow, wide, identifier, name):
    assert only_operator(table("OperatorCode", deprecatedBuiltinCode=narrow, builtinCode=wide), identifier).name == name


def test_a_custom_operator_keeps_its_name_and_version():
    operator = only_operator(table("OperatorCode", builtinCode=32, customCode="ethos-u", version=2))
    assert (operator.name, operator.custom_code, operator.version) == ("CUSTOM", "ethos-u", 2)


def test_options_are_named_and_an_unknown_activation_stays_a_number():
    options = table("Pool2DOptions", padding=1, strideW=2, filterHeight=3, fusedActivationFunction=9)
    code = table("OperatorCode", builtinCode=17)
    operator = only_operator(code, builtinOptionsType=OPTIONS.Pool2DOptions, builtinOptions=options)
    assert operator.has_options
    assert operator.options == {
        "padding": "VALID", "stride_w": 2, "stride_h": 0, "filter_width": 0, "filter_height": 3,
        "fused_activation_function": 9,
    }  # fmt: skip


def test_options_of_another_operator_count_as_none():
    options = table("MulOptions", fusedActivationFunction=1)
    operator = only_operator(table("OperatorCode"), builtinOptionsType=OPTIONS.MulOptions, builtinOptions=options)
    assert (operator.has_options, operator.options["fused_activation_function"]) == (False, "NONE")


def test_the_identifier_gives_the_format():
    assert [load(model_file(identifier=each)).format for each in (b"TFL3", b"CIR0")] == ["tflite", "circle"]


@pytest.mark.parametrize(
    ("code", "data", "name", "values"),
    [
        (17, b"\x8f\x07\xf1", "int4", [-1, -8, 7, 0, 1]),
        (20, b"\x8f\x07", "uint4", [15, 8, 7]),
        (-1, b"\x8f\x07", "uint4", [15, 8, 7]),
        (19, bytes([0b11_10_01_00, 0b01]), "int2", [0, 1, -2, -1, 1]),
        (6, b"\x00\x01\x80", "bool", [False, True, True]),
        (7, b"\x01\x80\xff\x7f and spare bytes", "int16", [-32767, 32767]),
        (18, b"\xc0\x3f", "bfloat16", [1.5]),
    ],
)
def test_stored_values(code, data, name, values):
    (tensor,) = load(stored(code, [len(values)], data)).main.tensors
    assert (tensor.type, tensor.data.tolist()) == (name, values)
    assert not tensor.data.flags.writeable


def test_a_string_tensor_loads_without_its_values():
    (tensor,) = load(stored(TYPES.STRING, [1], b"abc")).main.tensors
    assert (tensor.type, tensor.is_constant) == ("string", False)


def test_an_open_axis_is_one_long_and_a_name_need_not_be_utf8():
    (tensor,) = load(model_file([table("Tensor", name=b"a\xff", shape=[-1, 3])])).main.tensors
    assert (tensor.name, tensor.shape) == ("a\ufffd", (1, 3))


def test_a_model_cannot_be_changed():
    data = bytearray(DIGITS.read_bytes())
    model = load(data)
    weights = next(each for each in model.main.tensors if each.scales.size > 1 and each.type == "int8")
    before, data[:] = weights.data.copy(), bytes(len(data))
    assert_same_bits([weights.data], [before])
    for part in (model, model.main, model.main.operators[0], weights, weights.quantization):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(part, dataclasses.fields(part)[0].name, None)
    for array in (weights.data, weights.scales, weights.zero_points):
        with pytest.raises(ValueError, match="read-only"):
            array[...] = 0
    for mapping in (model.main.operators[0].options, model.metadata, model.main.readers):
        with pytest.raises(TypeError):
            mapping["padding"] = "SAME"


def test_the_graph_is_the_one_that_litert_reads():
    runtime = pytest.importorskip("ai_edge_litert.interpreter").Interpreter(str(DIGITS))
    tensors, details = load(DIGITS).main.tensors, runtime.get_tensor_details()
    assert len(details) == len(tensors)
    for ours, theirs in zip(tensors, details, strict=True):
        quantization = theirs["quantization_parameters"]
        assert (ours.name, ours.dtype, ours.shape) == (theirs["name"], theirs["dtype"], tuple(theirs["shape"]))
        assert ours.scales.tolist() == quantization["scales"].tolist()
        assert ours.zero_points.tolist() == quantization["zero_points"].tolist()
        if ours.is_constant:
            assert_same_bits([ours.data], [runtime.get_tensor(ours.index)])


def with_operator(**fields):
    return model_file([FLOATS], [table("Operator", **fields)])


def with_tensor(**fields):
    return model_file([table("Tensor", name="x", **fields)])


FAULTS = {
    "it has no subgraph": model_file(subgraphs=[]),
    "tensor 0 ('x') has the unknown type number 99": with_tensor(type=99),
    "tensor 0 ('x') has the negative shape [2, -3]": with_tensor(shape=[2, -3]),
    "tensor 0 ('x') refers to buffer 1, but there are 1": with_tensor(buffer=1),
    "tensor 0 ('w'), int32[2], needs 8 bytes, but its buffer has 7": stored(TYPES.INT32, [2], bytes(7)),
    "tensor 0 ('w'), int4[3], needs 2 bytes, but its buffer has 1": stored(17, [3], bytes(1)),
    "operator 0 refers to operator code 1, which the file lacks": with_operator(opcodeIndex=1),
    "operator 0 refers to tensor 1, but there are 1": with_operator(inputs=[-1, 1]),
    "operator 0 refers to tensor -2, but there are 1": with_operator(inputs=[-2]),
    "operator 0 refers to tensor -1, but there are 1": with_operator(outputs=[-1]),
    "operator 0 refers to tensor 5, but there are 1": with_operator(intermediates=[5]),
    "the graph's input list refers to tensor -1, but there are 1": model_file([FLOATS], inputs=[-1]),
    "the graph's output list refers to tensor 0, but there are 0": model_file(outputs=[0]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_structural_fault_is_named_with_its_file(message, tmp_path):
    (path := tmp_path / "m.tflite").write_bytes(FAULTS[message])
    with pytest.raises(ModelError) as raised:
        load(path)
    assert str(raised.value) == f"{path} cannot be loaded: {message}"


def test_a_list_longer_than_the_file():
    data = bytearray(model_file([FLOATS]))
    graph = circle.Model.Model.GetRootAs(data).Subgraphs(0)._tab
    np.frombuffer(data, "<u4", 1, graph.Vector(graph.Offset(4)) - 4)[0] = 5000
    with pytest.raises(ModelError, match="it claims 5,000 tensors, more than the file can hold"):
        load(data)


def test_a_file_that_is_cut_short_says_so():
    data = DIGITS.read_bytes()
    for length in range(8, len(data) - 8, len(data) // 20):
        with pytest.raises(ModelError, match=f"cut short or damaged: an offset points outside its {length:,} bytes"):
            load(data[:length])


def test_a_sparse_tensor_is_not_modelled():
    with pytest.raises(NotModelledError, match=r"tensor 0 \('x'\) is sparse"):
        load(with_tensor(sparsity=table("SparsityParameters")))


def test_a_missing_file(tmp_path):
    with pytest.raises(ModelError, match=r"cannot read .*absent\.tflite"):
        load(tmp_path / "absent.tflite")
