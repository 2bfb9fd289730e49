"""Small models with state and control flow, whose results plain arithmetic can predict."""

from micro_rt.model.builder import constant, layer, link, subgraph, tensor

HANDLE = tensor("resource", ())


def number():
    return tensor("int32", (1,))


def plus(x, amount):
    return layer("ADD", [x, constant("int32", [amount])], number())


def countdown(step=-1, width=1):
    """``(n, x)`` becomes ``(0, x + 2 * n)`` for ``n >= 0``. With a step of 0 the loop never ends."""
    n, x, flag = number(), tensor("int32", (width,)), tensor("bool", (1,))
    results = [number(), tensor("int32", (width,))]
    steps = [plus(n, step), layer("ADD", [x, constant("int32", [2] * width)], results[1])]
    return link(
        subgraph(layer("WHILE", [n, x], results, cond_subgraph_index=1, body_subgraph_index=2)),
        subgraph(layer("LESS", [constant("int32", [0]), n], flag), inputs=[n, x]),
        subgraph(*steps, outputs=[each.outputs[0] for each in steps]),
    )


def choice(then_index, else_index):
    """A subgraph that is one IF over a flag and a number."""
    flag, x = tensor("bool", (1,)), number()
    options = {"then_subgraph_index": then_index, "else_subgraph_index": else_index}
    return subgraph(layer("IF", [flag, flag, x], number(), **options))


def adding(amount):
    """A branch for `choice`."""
    x = number()
    return subgraph(plus(x, amount), inputs=[tensor("bool", (1,)), x])


def with_variable(script):
    """The main subgraph, a word per layer, over a variable that ``init`` sets to 100. ``add`` gives the output."""
    x, old, y = number(), number(), number()
    handle = layer("VAR_HANDLE", [], HANDLE, container="", shared_name="total")
    layers = {
        "init": layer("CALL_ONCE", [], [], init_subgraph_index=1),
        "read": layer("READ_VARIABLE", [HANDLE], old),
        "add": layer("ADD", [x, old], y),
        "store-input": layer("ASSIGN_VARIABLE", [HANDLE, x], []),
        "store-sum": layer("ASSIGN_VARIABLE", [HANDLE, y], []),
    }
    main = subgraph(handle, *(layers[word] for word in script.split()), outputs=[y])
    return link(main, subgraph(handle, layer("ASSIGN_VARIABLE", [HANDLE, constant("int32", [100])], [])))


def running_total():
    return with_variable("init read add store-sum")
