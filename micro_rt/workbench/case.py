"""One layer with one vector, in a form that is easy to change and to run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.model import builder
from micro_rt.model.graph import Model, Tensor
from micro_rt.operators.node import Node
from micro_rt.operators.windows import output_extents, window_of

BROADCASTING = ("ADD", "SUB", "MUL")
CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
POOLS = ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")
_MOST_SHOWN = 12


@dataclass(frozen=True)
class LayerCase:
    """A layer whose inputs all hold their values as ``data``. Those at the positions ``fed`` are not constants."""

    operator: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any]
    fed: tuple[int, ...] = (0,)

    @classmethod
    def of(cls, node: Node, values: Mapping[int, Array], vector: int = 0) -> Self:
        """A layer of a model, on one vector of a trace. Its constants are no longer compressed, as they may change."""
        fed, plain = fed_positions(node), (tensor and replace(tensor, compression=None) for tensor in node.inputs)
        inputs = tuple(
            replace(tensor, data=values[tensor.index][vector, ...]) if tensor and position in fed else tensor
            for position, tensor in enumerate(plain)
        )
        return cls(node.name, inputs, node.outputs, node.options, fed)

    def model(self) -> Model:
        """A graph only: `builder.link` makes a file of it."""
        inputs = [
            replace(tensor, data=None) if tensor and position in self.fed else tensor
            for position, tensor in enumerate(self.inputs)
        ]
        return Model((builder.subgraph(builder.layer(self.operator, inputs, self.outputs, **self.options)),))

    def vector(self) -> list[Array]:
        """The inputs of the `model`."""
        return [self.values(position)[None] for position in self.fed]

    def input(self, position: int) -> Tensor:
        tensor = self.inputs[position]
        assert tensor is not None
        return tensor

    def values(self, position: int) -> Array:
        return np.asarray(self.input(position).data)

    def with_values(self, position: int, values: Array) -> Self:
        changed = replace(self.input(position), shape=values.shape, data=values)
        return replace(self, inputs=(*self.inputs[:position], changed, *self.inputs[position + 1 :]))

    def with_output_shape(self, shape: tuple[int, ...]) -> Self:
        return replace(self, outputs=(replace(self.outputs[0], shape=shape),))

    def with_derived_shape(self) -> Self:
        """A convolution or a pool, with its output's height and width and its depth multiplier worked out."""
        if self.operator not in (*CONVOLUTIONS, *POOLS):
            return self
        options, image = dict(self.options), self.input(0).shape
        batches, *_, channels = self.outputs[0].shape
        if self.operator == "DEPTHWISE_CONV_2D":
            options["depth_multiplier"] = channels // image[3]
        is_pool = self.operator in POOLS
        height, width = (options["filter_height"], options["filter_width"]) if is_pool else self.input(1).shape[1:3]
        model = self.model()
        node = Node(model, 0, model.main.operators[0])
        extents = output_extents(node, window_of(node, image, (height, width)), image)
        return replace(self.with_output_shape((batches, *extents, channels)), options=options)

    def lines(self, *, with_values: bool = True) -> Iterator[str]:
        settings = ", ".join(f"{name}={value}" for name, value in self.options.items() if _matters(name, value))
        yield f"{self.operator} ({settings})" if settings else self.operator
        for position, tensor in enumerate(self.inputs):
            if tensor:
                shown = with_values or position not in self.fed
                yield f"input {position}: {_described(tensor)}" + f": {_listed(self.values(position))}" * shown
        yield from (f"output {position}: {_described(tensor)}" for position, tensor in enumerate(self.outputs))


def fed_positions(node: Node) -> tuple[int, ...]:
    return tuple(position for position, tensor in enumerate(node.inputs) if tensor and not tensor.is_constant)


def _matters(name: str, value: object) -> bool:
    is_factor = name.startswith(("stride", "dilation", "depth_multiplier"))
    return isinstance(value, str | int | float) and value not in ("NONE", int(is_factor))


def _described(tensor: Tensor) -> str:
    if not tensor.scales.size:
        return str(tensor)
    return f"{tensor}, scale {_listed(tensor.scales)}, zero point {tensor.zero_point}"


def _listed(values: Array) -> str:
    return " ".join(map(str, values.flat[:_MOST_SHOWN])) + " ..." * (values.size > _MOST_SHOWN)
