"""Scalars that onert-micro miscounts on a Cortex-M. Each verdict is what the real build did under QEMU."""

import numpy as np
import pytest

import micro_rt
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from tests.support.commands import cli, saved

BOARD = "onert-micro@cortex-m4"


def scalar():
    return tensor("float32", ())


def countdown(before, inside, after):
    """Counts a number down to 0. The arguments are its shapes before, inside and after the loop."""
    n = tensor("int32", inside)
    options = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
    return link(
        subgraph(layer("WHILE", [tensor("int32", before)], tensor("int32", after), **options)),
        subgraph(layer("GREATER", [n, constant("int32", np.zeros(inside))], tensor("bool", ()))),
        subgraph(layer("SUB", [n, constant("int32", np.ones(inside))], tensor("int32", inside))),
    )


def reshaped_in_place():
    x, y = scalar(), scalar()
    return build(layer("RESHAPE", [x, constant("int32", [1])], y), layer("NEG", [y], scalar()))


def on_three(model, target):
    (x,) = model.inputs
    return micro_rt.run(model, [np.full((1, *x.shape), 3, x.dtype)], target)[0].item()


@pytest.mark.parametrize(
    ("model", "on_host"),
    [
        *((build(layer(name, [scalar()], scalar())), 3) for name in ("RELU", "RELU6", "LEAKY_RELU")),
        (build(layer("RELU", [tensor("int8", (), 1.0)], tensor("int8", (), 1.0))), 3),
        (build(layer("RESHAPE", [scalar(), constant("int32", [1])], tensor("float32", (1,)))), 3),
        (countdown((), (1,), (1,)), 0),
        (countdown((1,), (1,), ()), 0),
    ],
)
def test_a_miscounted_scalar_gives_no_golden_vector(model, on_host, tmp_path):
    assert on_three(model, "onert-micro") == on_host
    outcome = cli("golden", saved(model, tmp_path), "-o", tmp_path / "b", "--target", BOARD, expect=3)
    assert "-fno-strict-aliasing" in outcome.err
    assert not (tmp_path / "b").exists()


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (build(layer("NEG", [scalar()], scalar())), -3),
        (build(layer("MUL", [scalar(), constant("float32", 2)], scalar())), 6),
        (build(layer("RELU", [tensor("float32", (1,))], tensor("float32", (1,)))), 3),
        (build(layer("RESHAPE", [tensor("float32", (1,)), constant("int32", [1])], scalar())), 3),
        (reshaped_in_place(), -3),
        (countdown((1,), (), (1,)), 0),
    ],
)
def test_other_scalars_keep_their_value(model, expected):
    assert on_three(model, BOARD) == expected
