"""Random branches, loops and resource variables."""

import numpy as np

from micro_rt.model.builder import constant, layer, link, subgraph, tensor
from tests.support.random_models import VECTORS, Case


def value(dice, *types):
    return dice.tensor(dice.pick(*types), dice.shape(1, 3, largest=4))


def combine(dice, x):
    """A layer that changes ``x``, and keeps its type, shape and quantization."""
    return layer(dice.pick("ADD", "ADD", "MUL"), [x, dice.filled(x)], dice.like(x))


def branch(dice):
    x = value(dice, "float32", "int8", "int32")
    flag = constant("bool", [dice.flip()]) if dice.rarely() else tensor("bool", dice.pick((), (1,), (1, 1)))
    inner = dice.like(x, dice.pick((x.size,), (x.size + 1,))) if dice.rarely() else x
    other = subgraph(inputs=[x], outputs=[x]) if dice.rarely() else subgraph(combine(dice, inner))
    main = layer("IF", [flag, x], dice.like(x), then_subgraph_index=1, else_subgraph_index=2)
    return link(subgraph(main), subgraph(combine(dice, x)), other)


def loop(dice):
    """Each vector counts down from a number of its own, while a value changes and another passes through."""
    x, kept = value(dice, "float32", "float32", "int32", "int8"), value(dice, "float32", "int32", "int32", "int64")
    counter = tensor("int32", dice.pick((), (1,)))
    variables, flag = [counter, x, kept], tensor("bool", counter.shape)
    test = layer("LESS", [constant("int32", np.zeros(counter.shape)), counter], flag)
    steps = [
        layer("ADD", [counter, constant("int32", np.full(counter.shape, -1))], dice.like(counter)),
        combine(dice, x),
    ]
    main = layer("WHILE", variables, [*map(dice.like, variables)], cond_subgraph_index=1, body_subgraph_index=2)
    body = subgraph(*steps, inputs=variables, outputs=[*(step.outputs[0] for step in steps), kept])
    model = link(subgraph(main), subgraph(test, inputs=variables), body)
    counts = dice.rng.integers(-1, 70 if dice.rarely() else 5, (VECTORS, *counter.shape), np.int32)
    return Case(model, [counts, *dice.vectors(model)[1:]])


def variable(dice):
    """An accumulator, a delay, scratch or a constant, with or without a first value."""
    x, handle = value(dice, "float32", "int8", "int16", "int32"), tensor("resource", ())
    old, y = dice.like(x), dice.like(x)
    get_handle = layer("VAR_HANDLE", [], handle, container="", shared_name="state")
    read, add = layer("READ_VARIABLE", [handle], old), layer("ADD", [x, old], y)
    store_x, store_y = (layer("ASSIGN_VARIABLE", [handle, each], []) for each in (x, y))
    steps = dice.pick([read, add, store_y], [read, store_x, add], [store_x, read, add], [read, add])
    if dice.flip():
        return link(subgraph(get_handle, *steps, outputs=[y]))
    first = [get_handle, *steps]
    first.insert(dice.pick(0, 0, 1, len(first)), layer("CALL_ONCE", [], [], init_subgraph_index=1))
    initializer = subgraph(get_handle, layer("ASSIGN_VARIABLE", [handle, dice.filled(x)], []))
    return link(subgraph(*first, outputs=[y]), initializer)


RECIPES = {
    "IF": branch,
    "WHILE": loop,
    **dict.fromkeys(("CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"), variable),
}
