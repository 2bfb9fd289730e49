"""Choosing layers, and putting a user's kernel in their place in a copy of the program."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from micro_kernels.primitives.arrays import Array
from micro_kernels.status import Status
from micro_rt.errors import InputError, KernelError
from micro_rt.files.text import suggestion
from micro_rt.operators.call import Call, Operand
from micro_rt.operators.node import Node
from micro_rt.runtime.observation import step_at
from micro_rt.runtime.program import Program
from micro_rt.runtime.user_kernels.c_kernel import CKernel
from micro_rt.runtime.user_kernels.kernel import RunningKernel, UserKernel
from micro_rt.runtime.user_kernels.layer import Layer, layer_of, operands_of
from micro_rt.runtime.user_kernels.python_kernel import PythonKernel, load_python_kernel
from micro_rt.targets.verdict import Step

KernelSource: TypeAlias = Callable[..., object] | UserKernel | str | os.PathLike[str]
"""A function, a `CKernel`, or ``FILE[:FUNCTION]`` for a file of Python or C."""

_FILE_AND_FUNCTION = re.compile(r"(.+\.(?:c|py))(?::(\w+))?", re.DOTALL)
_INTERPRETER_OPERATORS = {"IF", "WHILE", "CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"}


def kernel_from(source: KernelSource) -> UserKernel:
    if isinstance(source, UserKernel):
        return source
    if callable(source):
        return PythonKernel(source)
    file, function = file_and_function(source)
    return load_python_kernel(Path(file), function) if file.endswith(".py") else CKernel(file, function=function)


def file_and_function(source: object) -> tuple[str, str]:
    if not (isinstance(source, str | os.PathLike) and (named := _FILE_AND_FUNCTION.fullmatch(os.fspath(source)))):
        raise KernelError(f"a kernel is a function, FILE.py[:FUNCTION] or FILE.c[:FUNCTION], not {source!r}")
    return named[1], named[2] or "kernel"


def steps_named(program: Program, key: str | int) -> list[Step]:
    """Every layer of an operator, in all subgraphs, or the layer of the main subgraph that has this number."""
    if isinstance(key, int | np.integer) and not isinstance(key, bool):
        return [step_at(program, int(key))]
    if not isinstance(key, str):
        raise InputError(f"layers are chosen by an operator's name or a layer's number, not by {key!r}")
    steps = [step for step in program.all_steps if key in (step.node.name, step.node.operator.name)]
    if steps := steps or [step for step in program.all_steps if key == step.node.operator.custom_code]:
        return steps
    names = program.operator_names
    hint = suggestion(key.upper(), names)
    raise InputError(f"the model has no {key!r} layer. Its operators: {', '.join(names)}.{hint}")


def stands_alone(step: Step) -> bool:
    """Whether the layer's outputs follow from its inputs, with neither state nor subgraphs."""
    node = step.node
    has_state = (step.call and step.call.keeps_state) or any(tensor and tensor.is_variable for tensor in node.inputs)
    return bool(node.outputs) and not has_state and node.name not in _INTERPRETER_OPERATORS


def with_kernels(program: Program, kernels: Mapping[str | int, KernelSource], number: int | None = None) -> Program:
    """A layer's number overrides its operator's name. A replaced layer loses the target's refusals and hazards.

    ``number`` is the index that the kernel sees for a layer that was cut out of a model, or is one of many cases.
    """
    if not isinstance(kernels, Mapping):
        raise InputError(f"kernels must map operator names or layer numbers to kernels, not be {kernels!r}")
    calls: dict[Step, Call] = {}
    running: dict[object, RunningKernel] = {}
    for key in sorted(kernels, key=lambda key: not isinstance(key, str)):
        steps, source = steps_named(program, key), kernels[key]
        same = source if isinstance(source, str | Path) else id(source)
        running[same] = running.get(same) or kernel_from(source)._start(program.target.cpu, is_guarded=False)
        calls |= {step: _call_of(running[same], step, key, number) for step in steps}
    return program.with_calls(calls, keep_hazards=False)


@dataclass(frozen=True)
class _Binding:
    kernel: RunningKernel
    layer: Layer
    node: Node


def _call_of(kernel: RunningKernel, step: Step, key: str | int, number: int | None) -> Call:
    """The kernel sees the name by which it was chosen. For a custom operator, that is its code or CUSTOM."""
    if not stands_alone(step):
        raise InputError(f"{step.node} keeps state or calls subgraphs, so no kernel of yours can replace it")
    node = step.node
    operands = tuple(map(Operand, operands_of(node)))
    work = step.call.work if step.call else 0
    index = node.operator.index if number is None else number
    layer = replace(layer_of(step), operator=key if isinstance(key, str) else node.name, index=index)
    return Call(_run, _Binding(kernel, layer, node), operands, node.outputs, node.cpu, work)


def _run(binding: _Binding, *arrays: Array) -> Status:
    count = len(binding.layer.inputs)
    try:
        binding.kernel.compute(binding.layer, arrays[:count], arrays[count:])
    except KernelError as error:
        error.args = (f"on {binding.node}, {signature(binding.node)}, the kernel {binding.kernel} {error}",)
        raise
    return Status.OK


def signature(node: Node) -> str:
    """The tensors of a layer, as in ``int8[1,4], int8[2,4] -> int8[1,2]``."""
    return " -> ".join(", ".join(str(each) for each in side if each) for side in (node.inputs, node.outputs))
