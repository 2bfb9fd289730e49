"""Files made table by table with the generated bindings, for what micro-rt's own writer would never write."""

import flatbuffers
from circle_schema.v0_10 import circle


def table(kind, **fields):
    made = getattr(getattr(circle, kind), f"{kind}T")()
    assert fields.keys() <= vars(made).keys()
    vars(made).update(fields)
    return made


class Shared:
    """A table that is written once, however many lists hold it."""

    def __init__(self, inner):
        self.inner, self.offset = inner, None

    def Pack(self, builder):  # noqa: N802 - the name that the generated code calls
        self.offset = self.offset or self.inner.Pack(builder)
        return self.offset


def model_file(tensors=(), operators=(), inputs=(), outputs=(), identifier=b"TFL3", **fields):
    """One subgraph. Unless ``fields`` say otherwise, buffer 0 is empty and operator code 0 is ADD."""
    lists = {"tensors": tensors, "operators": operators, "inputs": inputs, "outputs": outputs}
    graph = table("SubGraph", **{name: list(items) for name, items in lists.items()})
    usual = {"subgraphs": [graph], "buffers": [table("Buffer")], "operatorCodes": [table("OperatorCode")]}
    builder = flatbuffers.Builder()
    builder.Finish(table("Model", version=3, **usual | fields).Pack(builder), identifier)
    return bytes(builder.Output())
