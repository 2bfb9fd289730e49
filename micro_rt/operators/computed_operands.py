"""Operators whose shape operands (an axis, paddings, the bounds of a slice) are computed as the model runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache, wraps

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status
from micro_rt.model.graph import ABSENT, Tensor
from micro_rt.operators.call import Call, shared
from micro_rt.operators.node import Node


@dataclass(frozen=True, eq=False)
class _ResolvedNode(Node):
    """A node in which the inputs at some positions have become constants."""

    values: Mapping[int, Array] = field(default_factory=dict)

    @cached_property
    def inputs(self) -> tuple[Tensor | None, ...]:
        tensors = (None if index == ABSENT else self.tensor(index) for index in self.operator.inputs)
        return tuple(each and replace(each, data=self.values.get(at, each.data)) for at, each in enumerate(tensors))


def with_dynamic_operands(configure: Callable[..., Call], *positions: int) -> Callable[..., Call]:
    """Wrap a configure function that needs constants at these positions, so that it takes computed inputs too.

    Such an operator is configured as it runs, once for each distinct set of values.
    """

    @wraps(configure)
    def configure_when_known(node: Node, **settings: object) -> Call:
        operands = {position: node.optional(position) for position in positions}
        computed = {position: each for position, each in operands.items() if each and not each.is_constant}
        if not computed:
            return configure(node, **settings)

        @lru_cache(maxsize=256)
        def call_for(*contents: bytes) -> tuple[Call, list[int | None]]:
            values = {
                position: np.frombuffer(content, tensor.dtype).reshape(tensor.shape)
                for (position, tensor), content in zip(computed.items(), contents, strict=True)
            }
            known = _ResolvedNode(**{each.name: getattr(node, each.name) for each in fields(Node)}, values=values)
            call = configure(known, **settings)
            return call, [known.inputs.index(each.tensor) if each.tensor else None for each in call.operands]

        def configure_and_run(*arrays: Array) -> Status:
            call, sources = call_for(*(arrays[position].tobytes() for position in computed))
            return call.execute(
                [None if each is None else arrays[each] for each in sources], arrays[len(node.inputs) :]
            )

        inputs = (shared(each) if position in computed else each for position, each in enumerate(node.inputs))
        return node.call(configure_and_run, None, *inputs)

    return configure_when_known
