"""Consecutive generated steps, which one native call runs for any number of vectors."""

import ctypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_rt.jit import compiler
from micro_rt.jit.lanes import port_bytes
from micro_rt.jit.language import LANES, Code
from micro_rt.jit.lowered import Routine
from micro_rt.model.graph import Tensor
from micro_rt.targets.verdict import Step

WORD_BYTES = 4 * LANES
_NATIVE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)


class Launch(NamedTuple):
    """A routine with its arguments. A buffer is given as its first word in the arena."""

    routine: Routine
    arguments: Mapping[str, int | Array]


class Linked(NamedTuple):
    """The address of `run_launches`, and its table."""

    address: int
    table: Array

    def bound(self, arena: Array, ports: Array) -> Callable[[int], None]:
        """A function of the number of groups. The caller keeps the arrays alive, and this object."""
        return partial(_NATIVE(self.address), self.table.ctypes.data, arena.ctypes.data, ports.ctypes.data)


@dataclass(frozen=True, eq=False)
class Segment:
    """Generated steps that threads can share. Its ports, the arrays ``inputs`` and ``outputs``, go by number."""

    steps: tuple[Step, ...]
    inputs: Mapping[int, Tensor]
    outputs: Mapping[int, Tensor]
    launches: tuple[Launch, ...]
    arena_words: int

    @cached_property
    def routines(self) -> tuple[Routine, ...]:
        return (Routine(run_launches), *(launch.routine for launch in self.launches))

    @cached_property
    def port_bytes(self) -> int:
        """Per vector."""
        return sum(map(port_bytes, (*self.inputs.values(), *self.outputs.values())))

    def run(self, read: Callable[[Tensor], Array], count: int, into: Mapping[int, Array]) -> dict[int, Array]:
        """The outputs for ``count`` vectors, by tensor index. Python's global lock is released meanwhile.

        An output is written straight to its array in ``into``, if it has one that needs no padding.
        """
        groups = -(-count // LANES)
        arrays = {port: _as_port(x, read(x), count) for port, x in self.inputs.items()}
        arrays |= {port: _output_port(y, into.get(y.index), count) for port, y in self.outputs.items()}
        ports = np.array([arrays[port].ctypes.data for port in range(len(arrays))], np.int64)
        arena = aligned(np.empty((self.arena_words + 1) * WORD_BYTES, np.uint8))
        linked = self._linked  # Another thread that links at the same time may replace it.
        linked.bound(arena, ports)(groups)
        return {
            y.index: np.ascontiguousarray(arrays[port][:count, : y.nbytes]).view(y.dtype).reshape(count, *y.shape)
            for port, y in self.outputs.items()
        }

    @cached_property
    def _linked(self) -> Linked:
        return link(self.launches)


def link(launches: Sequence[Launch]) -> Linked:
    """Compiles what is missing. The launches must outlive the result, which holds the addresses of their tables."""
    compiled = compiler.compiled([Routine(run_launches), *(launch.routine for launch in launches)])
    width = 1 + max(len(each.parameters) for each in compiled.values())
    table = np.zeros((1 + len(launches), width), np.int64)
    table[0, :2] = len(launches), width
    for row, (routine, arguments) in zip(table[1:], launches, strict=True):
        address, parameters = compiled[routine]
        row[: 1 + len(parameters)] = address, *(_as_number(arguments[name]) for name in parameters)
    return Linked(compiled[Routine(run_launches)].address, table)


def aligned(arena: Array) -> Array:
    """The bytes from the first whole word on."""
    return arena[-arena.ctypes.data % WORD_BYTES :]


def run_launches(code: Code) -> None:
    """Takes one group after the other through all launches, so that the arena stays in the cache.

    Its ``group`` is the number of groups. The table's first row holds the number of further rows and their width, and
    each of those a routine's address and arguments.
    """
    launches, width = code.arguments[0], code.arguments[1]
    for group in code.loop(code.group):
        for launch in code.loop(launches):
            row = code.arguments + (launch + 1) * width
            code.call(code.pointer(row[0]), row + 1, group)


def _as_number(argument: int | Array) -> int:
    if not isinstance(argument, np.ndarray):
        return argument
    if not argument.flags.c_contiguous:
        raise ValueError("a routine's table must be contiguous")
    return argument.ctypes.data


def _as_port(tensor: Tensor, array: Array, count: int) -> Array:
    """The array as whole groups of whole blocks, copied only if it is not that already."""
    if (array.dtype, array.shape) != (tensor.dtype, (count, *tensor.shape)):
        raise ValueError(f"{array.dtype}{list(array.shape)} is not {count} vectors of {tensor}")
    rows = np.ascontiguousarray(array).reshape(count, -1).view(np.uint8)
    if rows.shape == _port_shape(tensor, count):
        return rows
    padded = np.zeros(_port_shape(tensor, count), np.uint8)
    padded[:count, : rows.shape[1]] = rows
    return padded


def _output_port(tensor: Tensor, array: Array | None, count: int) -> Array:
    if array is not None and array.flags.writeable and (count, tensor.nbytes) == _port_shape(tensor, count):
        return _as_port(tensor, array, count)
    return np.empty(_port_shape(tensor, count), np.uint8)


def _port_shape(tensor: Tensor, count: int) -> tuple[int, int]:
    return count + -count % LANES, port_bytes(tensor)
