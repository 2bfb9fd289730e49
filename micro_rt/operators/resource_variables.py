"""VAR_HANDLE, READ_VARIABLE and ASSIGN_VARIABLE. A handle is the number of a variable's name within the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Model, Tensor
from micro_rt.operators.call import Call, RunContext
from micro_rt.operators.control_flow import called_subgraphs, runs_first
from micro_rt.operators.node import Node
from micro_rt.operators.outcomes import modelled_only_if, refused_unless, undefined_unless


@dataclass(frozen=True, eq=False)
class ResourceVariable:
    """A resource variable. ``storage``, the first tensor assigned through its VAR_HANDLE, sets its size and type."""

    name: str
    storage: Tensor | None
    keeps_state: bool


@dataclass(frozen=True)
class VarHandleParams:
    handle: int


@dataclass(frozen=True)
class VariableParams:
    """The model's variables. With ``allocated_ahead`` each exists from the start, every byte at its zero point."""

    variables: tuple[ResourceVariable, ...]
    allocated_ahead: bool


class _Variables(NamedTuple):
    by_handle: tuple[ResourceVariable, ...]
    handles: Mapping[str, int]


def var_handle(params: VarHandleParams, output: Array) -> Status:
    output[...] = params.handle
    return Status.OK


def read_variable(params: VariableParams, handle: Array, output: Array, *, machine: RunContext) -> Status:
    variable = params.variables[handle.flat[0]]
    if (value := machine.variables.get(variable)) is None:
        refused_unless(params.allocated_ahead, f"variable {variable.name!r} is read before it is assigned")
        undefined_unless(variable.storage, f"variable {variable.name!r} has no memory, as nothing is assigned to it")
        assert variable.storage is not None
        zero_byte = variable.storage.zero_point % 256 if variable.storage.scales.size else 0
        value = np.full((1, variable.storage.nbytes), zero_byte, np.uint8).view(variable.storage.dtype)
    _require_fit(variable, value.dtype, value[0].size, output)
    output[...] = value.reshape(len(value), *output.shape[1:])
    return Status.OK


def assign_variable(params: VariableParams, handle: Array, value: Array, *, machine: RunContext) -> Status:
    variable = params.variables[handle.flat[0]]
    if params.allocated_ahead:
        refused_unless(variable.storage, f"variable {variable.name!r} has no memory: it is only assigned indirectly")
        assert variable.storage is not None
        _require_fit(variable, variable.storage.dtype, variable.storage.size, value)
    machine.variables[variable] = value.copy()
    return Status.OK


def _require_fit(variable: ResourceVariable, dtype: np.dtype[np.generic], size: int, array: Array) -> None:
    modelled_only_if(
        (dtype, size) == (array.dtype, array[0].size),
        f"variable {variable.name!r} holds {size} {dtype} values, not {array[0].size} {array.dtype} values",
    )


def _name(node: Node) -> str:
    return bytes(node.options["shared_name"] or b"").decode("utf-8", "backslashreplace")


def _variables(model: Model) -> _Variables:
    if isinstance(found := _variables_or_error(model), MicroRtError):
        raise found.with_traceback(None)
    return found


@lru_cache(maxsize=8)
def _variables_or_error(model: Model) -> _Variables | MicroRtError:
    """Every variable operator calls this, so errors are cached as well as results."""
    try:
        return _find_variables(model)
    except MicroRtError as error:
        return error


def _find_variables(model: Model) -> _Variables:
    nodes = [Node(model, index, each) for index, graph in enumerate(model.subgraphs) for each in graph.operators]
    handles = [node for node in nodes if node.name == "VAR_HANDLE"]
    names = {node.output: _name(node) for node in handles}
    places = {(node.options["container"] or b"", _name(node)) for node in handles}
    modelled_only_if(len(places) == len(set(names.values())), "variables of several containers share a name")
    initializers = {
        called_subgraphs(node.operator)[0] for node in nodes if node.name == "CALL_ONCE" and runs_first(node)
    }
    uses: dict[str | None, list[Node]] = {name: [] for name in (*names.values(), None)}
    for node in nodes:
        if node.name in ("READ_VARIABLE", "ASSIGN_VARIABLE"):
            uses[names.get(node.input())].append(node)

    def variable(name: str) -> ResourceVariable:
        storage = next((node.input(1) for node in uses[name] if node.name == "ASSIGN_VARIABLE"), None)
        recurring = [node for node in uses[name] if node.subgraph_index not in initializers]
        return ResourceVariable(name, storage, keeps_state=bool(uses[None]) or _reads_earlier_vector(recurring))

    variables = tuple(variable(name) for name in uses if name is not None)
    return _Variables(variables, {each.name: handle for handle, each in enumerate(variables)})


def _reads_earlier_vector(uses: list[Node]) -> bool:
    """False if the variable is only read, only written, or used as scratch by the main subgraph."""
    if len({node.name for node in uses}) < 2:
        return False
    return uses[0].name == "READ_VARIABLE" or any(node.subgraph_index for node in uses)


def configure_var_handle(node: Node) -> Call:
    undefined_unless(node.options["shared_name"] is not None, "the variable has no shared_name")
    modelled_only_if(
        node.output.type == "resource" and node.output.size == 1, f"{node.output} is not a single resource"
    )
    variables, handles = _variables(node.model)
    handle = handles[_name(node)]
    return node.call(var_handle, VarHandleParams(handle), keeps_state=variables[handle].keeps_state)


def configure_variable_access(node: Node, *, allocated_ahead: bool = True) -> Call:
    """READ_VARIABLE and ASSIGN_VARIABLE."""
    handle = node.input()
    is_fed = node.subgraph_index == 0 and handle.index in node.subgraph.inputs
    is_handle = handle.type == "resource" and handle.size == 1 and not (handle.is_constant or is_fed)
    modelled_only_if(is_handle, f"the handle {handle} does not come from VAR_HANDLE")
    params = VariableParams(_variables(node.model).by_handle, allocated_ahead)
    if node.name == "READ_VARIABLE":
        return node.call(read_variable, params, handle)
    return node.call(assign_variable, params, handle, node.input(1))
