"""What random one-operator models cannot show of binary arithmetic and conversions."""

import numpy as np
import pytest

import micro_rt
from micro_kernels.operators.conversions import QuantizationParams, quantize
from micro_kernels.primitives.cpu import CPUS
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.targets.onert_micro.in_place import runs_in_place
from tests.support.bits import assert_same_bits


def floats(*shape):
    return tensor("float32", shape)


@pytest.mark.parametrize("vectors", [1, 2], ids=["computed", "looked up"])
def test_every_pair_of_int8_codes_adds_by_the_formula(vectors):
    """With scales that are powers of two, only the last shift rounds: (2a + b) / 4, with ties away from zero."""
    a, b = tensor("int8", (256, 1), 0.5, 3), tensor("int8", (256,), 0.25, -7)
    model = build(layer("ADD", [a, b], tensor("int8", (256, 256), 1.0, 20)))
    codes = np.arange(-128, 128)
    quarters = 2 * (codes[:, None] - 3) + (codes + 7)
    expected = np.clip(np.sign(quarters) * ((np.abs(quarters) + 2) // 4) + 20, -128, 127)
    inputs = [np.stack([codes.astype(np.int8).reshape(x.shape)] * vectors) for x in (a, b)]
    [y] = micro_rt.run(model, inputs, engine="reference", threads=1)
    assert_same_bits(y[-1], expected.astype(np.int8))


@pytest.mark.parametrize(
    ("target", "second_shape", "expected"),
    [
        ("cmsis-nn", (2,), [1, -1]),
        ("cmsis-nn+single-rounding", (2,), [0, 0]),
        ("cmsis-nn+single-rounding", (1, 2), [0, 0]),
        ("cmsis-nn+single-rounding", (1,), [1, -1]),
        ("tflm+single-rounding", (1,), [0, 0]),
    ],
)
def test_the_rounding_switch_of_cmsis_nn_misses_broadcasts(target, second_shape, expected):
    """1 and -2 times a quarter are the products on which the two roundings part."""
    x, y = tensor("int8", (2,), 1.0), tensor("int8", (2,), 4.0)
    model = build(layer("MUL", [x, constant("int8", np.ones(second_shape), 1.0)], y))
    [product] = micro_rt.run(model, [np.array([[1, -2]], np.int8)], target=target)
    assert product[0].tolist() == expected


@pytest.mark.parametrize(
    ("cpu", "expected"), [("host", [0, -4, 127, 127, 127, 127]), ("cortex-m4", [0, -4, 127, 127, 127, -1])]
)
def test_quantize_casts_before_it_clamps(cpu, expected):
    """The zero point wraps the lowest int32 to the highest. x86 casts NaN and both infinities to that, Arm only one."""
    x, codes = np.array([0.25, -1.25, 1e3, np.inf, -np.inf, np.nan], np.float32), np.zeros(6, np.int8)
    quantize(QuantizationParams(0.5, -1), x, codes, cpu=CPUS[cpu])
    assert codes.tolist() == expected


def test_litert_shifts_int16_whose_scales_are_powers_of_two():
    """Each input is rounded before the sum, so 1 - 1/2 gives 0. TFLM rounds the sum, to 1."""
    a, b, y = (tensor("int16", (1,), scale) for scale in (0.25, 0.125, 0.25))
    model = build(layer("ADD", [a, b], y, pot_scale_int16=True))
    inputs = [np.array([[1]], np.int16), np.array([[-1]], np.int16)]
    assert [micro_rt.run(model, inputs, target=target)[0].item() for target in ("litert-ref", "tflm")] == [0, 1]


def first_runs_in_place(*layers, outputs=None):
    graph = link(subgraph(*layers, outputs=outputs)).main
    return runs_in_place(graph, graph.operators[0])


def test_an_operator_runs_in_place_on_tensors_that_nothing_else_needs():
    a, b, inner, y = (floats(2) for _ in range(4))
    add, negate = layer("ADD", [a, b], inner), layer("NEG", [inner], y)
    assert first_runs_in_place(add, negate)
    assert not first_runs_in_place(add)
    assert not first_runs_in_place(add, negate, outputs=[y, b])
    assert not first_runs_in_place(add, layer("DIV", [inner, inner], y))
    assert not first_runs_in_place(add, layer("DIV", [inner, b], y))
    assert not first_runs_in_place(layer("ADD", [a, a], inner), negate)
    assert not first_runs_in_place(layer("DIV", [a, b], inner), negate)


def test_only_computed_inputs_need_the_rank_of_the_output():
    a, inner, y = (floats(2, 2) for _ in range(3))
    negate = layer("NEG", [inner], y)
    assert first_runs_in_place(layer("ADD", [a, constant("float32", [1, 2])], inner), negate)
    assert not first_runs_in_place(layer("ADD", [a, floats(2)], inner), negate)


def test_onert_micro_needs_the_larger_side_of_a_broadcast_first():
    small, large, inner, y = floats(1, 2), floats(2, 2), floats(2, 2), floats(2, 2)
    ones, negate = np.ones((1, 2, 2), np.float32), layer("NEG", [inner], y)
    [result] = micro_rt.run(build(layer("ADD", [large, small], inner), negate), [ones, ones[:, :1]], "onert-micro")
    assert_same_bits(result, -2 * ones)
    with pytest.raises(micro_rt.UndefinedResultError, match="Q15"):
        micro_rt.run(build(layer("ADD", [small, large], inner), negate), [ones[:, :1], ones], "onert-micro")


def test_onert_micro_on_cortex_m_never_quantizes_a_scalar():
    model, x = build(layer("QUANTIZE", [floats()], tensor("int8", (), 0.5))), np.array([3], np.float32)
    assert micro_rt.run(model, [x], "onert-micro")[0].tolist() == [6]
    with pytest.raises(micro_rt.UndefinedResultError, match="-fno-strict-aliasing"):
        micro_rt.run(model, [x], "onert-micro@cortex-m4")
