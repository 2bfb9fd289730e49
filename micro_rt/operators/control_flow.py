"""IF, WHILE and CALL_ONCE. Vectors branch independently, and those on the same path run together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

import numpy as np

from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.status import Status
from micro_rt.bits import is_masked
from micro_rt.model.graph import Model, Operator, Tensor
from micro_rt.operators.call import Call, RunContext
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless

SUBGRAPH_OPTIONS = {
    "IF": ("then_subgraph_index", "else_subgraph_index"),
    "WHILE": ("cond_subgraph_index", "body_subgraph_index"),
    "CALL_ONCE": ("init_subgraph_index",),
}
_FIRST_LOOKAHEAD = 64
"""The iteration at which one vector first runs ahead of the others."""


@dataclass(frozen=True)
class Callee:
    """A called subgraph: its index, inputs and outputs."""

    index: int
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]

    def run(self, machine: RunContext, arguments: Sequence[Array], results: Sequence[Array], rows: Ints) -> None:
        """Copy these rows of the arguments in, run, and copy the outputs to the same rows of the results."""
        given = zip(arguments, self.inputs, strict=True)
        inputs = [_reshaped(array[rows], tensor.shape, tensor.size) for array, tensor in given]
        for result, output in zip(results, machine.call(self.index, inputs, rows), strict=True):
            undefined_unless(hasattr(result, "mask") or not is_masked(output), "its condition is unwritten memory")
            result[rows] = _reshaped(output, result.shape[1:], result[0].size)


@dataclass(frozen=True)
class IfParams:
    then_branch: Callee
    else_branch: Callee


@dataclass(frozen=True)
class WhileParams:
    condition: Callee
    body: Callee


@dataclass(frozen=True)
class CallOnceParams:
    initializer: Callee


def _reshaped(array: Array, shape: tuple[int, ...], size: int) -> Array:
    if array.shape[1:] == shape:
        return array
    refused_unless(array[0].size == size, f"cannot copy shape {list(array.shape[1:])} to shape {list(shape)}")
    return array.reshape(len(array), *shape)


def branch(params: IfParams, condition: Array, *arrays: Array, machine: RunContext) -> Status:
    """``arrays`` are the arguments of both branches, then the outputs."""
    count = len(params.then_branch.inputs)
    for callee, taken in ((params.then_branch, condition), (params.else_branch, ~condition)):
        if taken.any():
            callee.run(machine, arrays[:count], arrays[count:], np.flatnonzero(taken))
    return Status.OK


def loop(params: WhileParams, *arrays: Array, machine: RunContext) -> Status:
    """``arrays`` are the first values of the loop's variables, then the outputs, which hold them from then on."""
    first, variables = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
    for variable, value in zip(variables, first, strict=True):
        variable[...] = _reshaped(value, variable.shape[1:], variable[0].size)
    _iterate(params, variables, np.arange(len(variables[0])), machine)
    return Status.OK


def _iterate(params: WhileParams, variables: Sequence[Array], rows: Ints, machine: RunContext) -> None:
    """At intervals one vector runs to completion alone, so that an endless loop reaches the limit cheaply."""
    continues = np.zeros(len(variables[0]), bool)
    iterations, lookahead_at = 0, _FIRST_LOOKAHEAD
    while rows.size:
        params.condition.run(machine, variables, [continues], rows)
        if (rows := rows[continues[rows]]).size:
            params.body.run(machine, variables, variables, rows)
        iterations += 1
        if iterations == lookahead_at and rows.size > 1:
            _iterate(params, variables, rows[:1], machine)
            rows, lookahead_at = rows[1:], 4 * lookahead_at


def call_once(params: CallOnceParams, *, machine: RunContext) -> Status:
    if params not in machine.variables:
        params.initializer.run(machine, (), (), np.arange(1))
        machine.variables[params] = np.array(True)
    return Status.OK


def called_subgraphs(operator: Operator) -> tuple[int, ...]:
    """The indexes as the file has them, which may be out of range."""
    return tuple(operator.options[name] for name in SUBGRAPH_OPTIONS.get(operator.name, ()))


def subgraphs_called_by(model: Model, callers: set[int]) -> set[int]:
    operators = (operator for index in callers for operator in model.subgraphs[index].operators)
    return {
        index for operator in operators for index in called_subgraphs(operator) if 0 <= index < len(model.subgraphs)
    }


def subgraphs_reached(model: Model, start: set[int]) -> set[int]:
    """These subgraphs, and all that they call, directly or not."""
    reached = latest = start
    while latest := subgraphs_called_by(model, latest) - reached:
        reached = reached | latest
    return reached


@lru_cache(maxsize=8)
def subgraphs_in_use(model: Model) -> frozenset[int]:
    """The main subgraph and all that it reaches. Any other belongs to a further signature, or to nothing."""
    return frozenset(subgraphs_reached(model, {0}))


def callees(node: Node) -> list[Callee]:
    undefined_unless(node.operator.has_options, "the options table that names the subgraphs is missing")
    found = []
    for index in called_subgraphs(node.operator):
        undefined_unless(0 <= index < len(node.model.subgraphs), f"subgraph {index} does not exist")
        graph = node.model.subgraphs[index]
        found.append(Callee(index, graph.input_tensors, graph.output_tensors))
    return found


def _require_match(sources: Sequence[Tensor], destinations: Sequence[Tensor], *, same_shapes: bool) -> None:
    modelled_only_if(len(sources) == len(destinations), f"expected {len(destinations)} tensors, got {len(sources)}")
    for source, destination in zip(sources, destinations, strict=True):
        fits = not same_shapes or (source.shape or (1,)) == (destination.shape or (1,))
        modelled_only_if(fits and source.type == destination.type, f"expected {destination}, got {source}")


def _require_scalar_bool(tensors: Sequence[Tensor]) -> None:
    modelled_only_if(
        [(each.type, each.size) for each in tensors] == [("bool", 1)], "the condition is not a single bool"
    )


def configure_if(node: Node, *, same_shapes: bool = False) -> Call:
    """Without ``same_shapes`` only the sizes of copied tensors matter, and only once the copy is made."""
    operands, branches = node.all_inputs(), callees(node)
    _require_scalar_bool(operands[:1])
    for each in branches:
        _require_match(operands[1:], each.inputs, same_shapes=same_shapes)
        _require_match(each.outputs, node.outputs, same_shapes=same_shapes)
    return node.call(branch, IfParams(*branches), *operands)


def configure_while(node: Node, *, same_shapes: bool = False) -> Call:
    """``same_shapes`` is as for `configure_if`."""
    operands, (condition, body) = node.all_inputs(), callees(node)
    modelled_only_if(operands, "the loop has no variables")
    _require_scalar_bool(condition.outputs)
    for tensors in (condition.inputs, body.inputs, body.outputs, node.outputs):
        _require_match(operands, tensors, same_shapes=same_shapes)
    return node.call(loop, WhileParams(condition, body), *operands)


def runs_first(node: Node) -> bool:
    """Whether nothing that computes or reads a value comes before this operator."""
    return node.subgraph_index == 0 and node.operator.index <= _preamble_length(node.model)


@lru_cache(maxsize=8)
def _preamble_length(model: Model) -> int:
    return len(list(takewhile(lambda each: each.name in ("CALL_ONCE", "VAR_HANDLE"), model.main.operators)))


@lru_cache(maxsize=8)
def _caller_counts(model: Model) -> Counter[int]:
    operators = (operator for graph in model.subgraphs for operator in graph.operators)
    return Counter(index for operator in operators for index in set(called_subgraphs(operator)))


def configure_call_once(node: Node) -> Call:
    """If it runs before everything else, all vectors see the same initialization, so it carries no state."""
    (initializer,) = callees(node)
    modelled_only_if(not (initializer.inputs or initializer.outputs), "the init subgraph has inputs or outputs")
    callers = _caller_counts(node.model)[initializer.index]
    modelled_only_if(callers == 1, f"the init subgraph has {callers} callers, not 1")
    return node.call(call_once, CallOnceParams(initializer), keeps_state=not runs_first(node))
