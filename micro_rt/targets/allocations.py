"""What a kernel of TFLM takes from the arena as the model loads, apart from its scratch buffers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

from micro_kernels.primitives.cpu import Cpu
from micro_rt.model.graph import Tensor
from micro_rt.operators.node import Node
from micro_rt.targets.table import Requests


class Sizes(NamedTuple):
    """The sizes of a struct under the three ABIs. GCC for Arm gives an enum only the bytes that its values need."""

    arm: int
    ilp32: int
    lp64: int


Struct: TypeAlias = Sizes | int
"""A plain number is the size under every ABI."""

Opened: TypeAlias = Callable[[Node], Iterable[Tensor | None]]


def sizeof(struct: Struct, cpu: Cpu) -> int:
    if isinstance(struct, int):
        return struct
    return struct.lp64 if cpu.pointer_bytes == 8 else struct.arm if cpu.architecture == "arm" else struct.ilp32


def int_array_bytes(count: int) -> int:
    """A ``TfLiteIntArray`` is a length and its elements."""
    return 4 + 4 * count


def opening(*inputs: int, outputs: int = 1) -> Opened:
    """The inputs at these positions, and every output so many times."""
    return lambda node: (*map(node.optional, inputs), *node.outputs * outputs)


@dataclass(frozen=True)
class Allocations:
    """The allocations of one kernel. The first three stay in the arena for good."""

    options: Struct = 0
    """The operator's options, as they are parsed from the file."""

    op_data: Struct = 0
    """What ``Init`` allocates."""

    buffers: Requests = lambda node: []
    """What ``Prepare`` allocates: multipliers per channel, tables, copies and state."""

    opened: Opened = lambda node: (*node.inputs, *node.outputs)
    """The tensors of which ``Prepare`` makes a temporary ``TfLiteTensor``, once for each time that it does.

    None of these gives its bytes back before ``Prepare`` returns.
    """


AllocationTable: TypeAlias = Mapping[str, Allocations]
"""Entries by operator name."""


def amended(table: AllocationTable, **changes: dict[str, Any]) -> AllocationTable:
    """The same table, with other values for some fields of some operators."""
    return {**table, **{name: replace(table[name], **fields) for name, fields in changes.items()}}
