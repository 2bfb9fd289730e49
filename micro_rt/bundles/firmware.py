"""What connects a bundle's self-test to a firmware: glue for the target's runtime, and a test for Unity."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from micro_rt.bundles.c_export import CTensor, render
from micro_rt.errors import InputError
from micro_rt.model.schema import OPERATOR_CODES
from micro_rt.model.tensor_types import round_up
from micro_rt.model.writer import serialize
from micro_rt.operators import signal
from micro_rt.operators.node import Node
from micro_rt.runtime.memory import plan_memory
from micro_rt.runtime.program import Program
from micro_rt.stimuli.vector_set import VectorSet
from micro_rt.targets.declaration import Glue
from micro_rt.targets.names import Target

GLUE = "golden_glue.cc"
UNITY_TEST = "golden_unity.c"

_WEIGHTED = ("BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "SVDF", "TRANSPOSE_CONV")
_BYTES_PER_LINE = 16


def require_glue(target: Target) -> Glue:
    if target.runtime.glue is None:
        raise InputError(f"glue is only for micro-controller runtimes, not for {target}")
    return target.runtime.glue


def export_glue(program: Program, prefix: str, *, layers: bool = False) -> dict[str, bytes]:
    """The functions that the self-test asks of the firmware, written for the target's runtime, and the model.

    ``layers`` says that the bundle has checksums of its layers. Only TFLM lets the glue see those.
    """
    model, target = program.model, program.target
    glue = require_glue(target)
    converted = target.runtime.conversion_needed(model) is not None
    source = serialize(replace(model, format="circle")) if converted else model.source
    context = {"target": target, "model": model, "model_lines": _lines(source), "converted": converted}
    if target.runtime.allocator == "arena":
        context |= {
            "layers": layers,
            "builtins": OPERATOR_CODES,
            "sequence": program.keeps_state,
            "ends_early": program.ends_early,
            "compressed": any(tensor.compression for graph in model.subgraphs for tensor in graph.tensors),
            "variables": sum(step.node.name == "VAR_HANDLE" for step in program.all_steps),
            "activations_bytes": plan_memory(program).activations_bytes,
            "margin_bytes": arena_margin(program),
        }
    return {GLUE: render(glue.template, prefix, kernels=_kernels(program, glue.kernel_names), **context)}


def export_unity_test(program: Program, vectors: VectorSet, prefix: str) -> dict[str, bytes]:
    outputs = [CTensor(*pair) for pair in zip(program.model.outputs, vectors.outputs, strict=True)]
    return {UNITY_TEST: render(UNITY_TEST, prefix, outputs=outputs)}


def arena_margin(program: Program) -> int:
    """What TFLM's arena needs beyond the activations, estimated. Its records are sized for 64-bit pointers."""
    tensors = [tensor for graph in program.model.subgraphs for tensor in graph.tensors]
    records = sum(128 + 64 * bool(tensor.compression) + tensor.nbytes * tensor.is_variable for tensor in tensors)
    zero_points = 16 * max(tensor.scales.size for tensor in tensors)  # held while one operator is prepared
    size = 2048 + records + zero_points + sum(_persistent_bytes(step.node) for step in program.all_steps)
    return round_up(size, 1024)


def _persistent_bytes(node: Node) -> int:
    """The operator's records, and what its kernel keeps: multipliers and sums per channel, tables, or a variable."""
    record = 384
    if node.name in _WEIGHTED:
        return record + 12 * max(node.output.shape[-1:] + node.input(1).shape[:1], default=1)
    if node.name == "SOFTMAX" and node.input().type == "int16":
        return record + 2 * 513 * 2
    if node.name == "TFLM_DECODE":
        return record + sum(128 + each.scales.size for each in node.outputs)
    if node.name == "ASSIGN_VARIABLE":
        return record + node.input(1).nbytes
    return record + (signal.persistent_bytes(node) if node.name.startswith("Signal") else 0)


def _kernels(program: Program, spelling: Mapping[str, str]) -> dict[str, str]:
    """For each operator of the model, the name of its kernel."""
    names = sorted({step.node.name for step in program.all_steps})
    return {name: spelling.get(name, name.title().replace("_", "")) for name in names}


def _lines(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), _BYTES_PER_LINE):
        yield "0x" + data[start : start + _BYTES_PER_LINE].hex(" ").replace(" ", ", 0x")
