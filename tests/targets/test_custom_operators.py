"""A custom operator is an entry of a table, under its custom code and with its FlexBuffer options."""

from dataclasses import replace

import numpy as np
import pytest
from circle_schema.v0_10 import circle
from flatbuffers import flexbuffers

import micro_rt
from micro_kernels.status import Status
from micro_rt.model.builder import build, layer, tensor
from micro_rt.model.writer import serialize
from micro_rt.runtime.batch import execute
from micro_rt.runtime.program import prepare
from micro_rt.runtime.records import layer_record
from micro_rt.targets.names import parse_target
from micro_rt.targets.table import Support

X, Y, Z = (tensor("int32", (2,)) for _ in range(3))
VECTORS = [np.int32([[40, -9]])]


def shift_right(shift, x, y):
    y[...] = x >> shift
    return Status.OK


SHIFT = Support(lambda node: node.call(shift_right, node.options["shift"], node.input()), "int32")


def run_with_entries(model, entries):
    tflm = parse_target("tflm")
    target = replace(tflm, runtime=replace(tflm.runtime, operators={**tflm.runtime.operators, **entries}))
    return execute(prepare(model, target), VECTORS).outputs[0].tolist()


def with_stored_options(data):
    return build(replace(layer("Shift", [X], Y), custom_options=data))


def test_one_entry_declares_a_custom_operator():
    model = build(layer("Shift", [X], Y, shift=2), layer("ADD", [Y, Y], Z))
    assert run_with_entries(model, {"Shift": SHIFT}) == [[20, -6]]
    with pytest.raises(micro_rt.StatusError, match="'Shift' is a custom operator"):
        micro_rt.run(model, VECTORS, "tflm")


def test_a_custom_code_is_not_taken_for_the_builtin_of_that_name():
    model = build(layer("CUSTOM:ADD", [X, X], Y, shift=2), layer("ADD", [Y, Y], Z))
    assert model.main.operators[0].custom_code == "ADD"
    assert run_with_entries(model, {"CUSTOM:ADD": SHIFT}) == [[20, -6]]
    for kernels in (None, {"ADD": lambda _, a, b: a + b}):
        with pytest.raises(micro_rt.StatusError, match="'ADD' is a custom operator"):
            micro_rt.run(model, VECTORS, "tflm", kernels=kernels)


def test_options_come_in_the_order_of_their_sorted_keys():
    stored = {"z": [1, 2.5, "a"], "T": 7, "on": True, "inner": {"b": -1}, "blob": b"\xe9", "name": "µ"}
    options = with_stored_options(bytes(flexbuffers.Dumps(stored))).main.operators[0].options
    assert list(options) == ["T", "blob", "inner", "name", "on", "z"]
    assert options == stored | {"z": (1, 2.5, "a")}


def unusual_map():
    """Wider than it need be, so that encoding its entries again would give other bytes."""
    builder = flexbuffers.Builder()
    with builder.Map():
        builder.Int("shift", 2, byte_width=8)
    return bytes(builder.Finish())


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (unusual_map(), {"shift": 2}),
        (unusual_map()[9:], {}),
        (bytes(flexbuffers.Dumps([1, 2])), {}),
        (b"\x01\x00\x00\x00\xe9\xff", {}),
        (b"\x00\x24\x01", {}),
        (b"\x07", {}),
    ],
)
def test_options_survive_the_writer_byte_for_byte(data, options):
    model = with_stored_options(data)
    written = circle.Model.Model.GetRootAs(serialize(model)).Subgraphs(0).Operators(0)
    assert written.CustomOptionsAsNumpy().tobytes() == data
    assert model.main.operators[0].options == options


def test_options_count_towards_the_limit_as_they_are_decoded(monkeypatch):
    monkeypatch.setenv("MICRO_RT_MAX_PARAMETER_BYTES", "5000")
    with pytest.raises(micro_rt.ModelError, match="MICRO_RT_MAX_PARAMETER_BYTES"):
        build(layer("Shift", [X], Y, table=[1] * 200))


@pytest.mark.parametrize(
    ("code", "key", "seen"),
    [("Shift", "Shift", "Shift"), ("Shift", 0, "Shift"), ("Shift", "CUSTOM", "CUSTOM"), ("CUSTOM:ADD", "ADD", "ADD")],
)
def test_a_python_kernel_sees_name_and_options(code, key, seen):
    def kernel(described, x):
        assert (described.operator, described.options) == (seen, {"shift": 2})
        return x >> described.options["shift"]

    model = build(layer(code, [X], Y, shift=2))
    assert micro_rt.run(model, VECTORS, "tflm", kernels={key: kernel})[0].tolist() == [[10, -3]]


def test_a_c_kernel_sees_name_and_options(tmp_path):
    source = tmp_path / "shift.c"
    source.write_text("""
        #include "micro_rt_kernel.h"
        int kernel(const micro_rt_layer *layer, const void *const inputs[], void *const outputs[]) {
            int32_t *y = (int32_t *)outputs[0];
            y[0] = *(const int32_t *)inputs[0] >> (int)micro_rt_number(layer, "shift");
            y[1] = strcmp(layer->operator_name, "Shift") == 0;
            return 0;
        }
    """)
    model = build(layer("Shift", [X], Y, shift=2, taps=[1, 2], unit="dB"))
    assert micro_rt.run(model, VECTORS, "tflm", kernels={"Shift": source})[0].tolist() == [[10, 1]]


def test_json_still_calls_it_custom():
    program = prepare(build(layer("Shift", [X], Y)), parse_target("tflm"))
    assert layer_record(program.steps[0].node)["operator"] == "CUSTOM"
    assert program.operator_names == ["Shift"]
