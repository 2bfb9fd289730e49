"""What connects a bundle's self-test to a firmware: glue for the target's runtime, a test for Unity, and CMake."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from micro_kernels.primitives.cpu import CPUS, HOST, Cpu
from micro_rt.bundles.c_export import CTensor, render
from micro_rt.bundles.manifest import checksum
from micro_rt.errors import InputError
from micro_rt.model.schema import OPERATOR_CODES
from micro_rt.model.writer import serialize
from micro_rt.runtime.memory import plan_memory, variable_slots
from micro_rt.runtime.program import Program, prepare
from micro_rt.targets.declaration import Glue
from micro_rt.targets.names import Target, parse_target

CMAKE = "golden.cmake"
GLUE = "golden_glue.cc"
UNITY_TEST = "golden_unity.c"

_BYTES_PER_LINE = 16


def require_glue(target: Target) -> Glue:
    if target.runtime.glue is None:
        raise InputError(f"glue is only for micro-controller runtimes, not for {target}")
    return target.runtime.glue


def glue_sees_inside(target: Target) -> bool:
    """Whether the glue can show the layers, and attach to a firmware's interpreter. Only TFLM lets it."""
    return target.runtime.allocator == "arena"


def export_glue(program: Program, prefix: str, *, prints_layers: bool = False) -> dict[str, bytes]:
    """The functions that the self-test asks of the firmware, written for the target's runtime, and the model.

    ``prints_layers`` says that it can print the layers' checksums without the self-test.
    """
    model, target = program.model, program.target
    glue = require_glue(target)
    source = embedded_model(program)
    converted = source is not model.source
    context = {"target": target, "model": model, "model_lines": _lines(source), "converted": converted}
    if target.runtime.allocator == "arena":
        context |= {
            "prints_layers": prints_layers,
            "initializers": [
                each.options["init_subgraph_index"] for each in model.main.operators if each.name == "CALL_ONCE"
            ],
            "builtins": OPERATOR_CODES,
            "sequence": program.keeps_state,
            "ends_early": program.ends_early,
            "compressed": any(tensor.compression for graph in model.subgraphs for tensor in graph.tensors),
            "margin_bytes": 256 + 16 * (len(program.all_steps) + len(model.inputs) + len(model.outputs)),
            "variables": variable_slots(model),
            "arena_bytes": {cpu.pointer_bytes: _arena_bytes(program, cpu) for cpu in (HOST, CPUS["cortex-m4"])},
        }
    return {GLUE: render(glue.template, prefix, kernels=_kernels(program, glue.kernel_names), **context)}


def embedded_model(program: Program) -> bytes:
    """The model as the glue holds it."""
    model = program.model
    return (
        serialize(replace(model, format="circle")) if program.target.runtime.conversion_needed(model) else model.source
    )


def registration_lines(program: Program) -> list[str]:
    """What gives a firmware the model's kernels: calls of TFLM's resolver, or lines of ``KernelsToBuild.lst``."""
    runtime = program.target.runtime
    line = "resolver.Add{1}();" if runtime.allocator == "arena" else "REGISTER_KERNEL({0}, {1})"
    return [line.format(*each) for each in _kernels(program, runtime.glue.kernel_names).items()] if runtime.glue else []


def export_unity_test(outputs: Sequence[CTensor], prefix: str) -> dict[str, bytes]:
    return {UNITY_TEST: render(UNITY_TEST, prefix, outputs=outputs)}


def export_cmake(program: Program, files: Iterable[str], prefix: str) -> dict[str, bytes]:
    """A library for each source among the ``files``. It is no ``CMakeLists.txt``, so the user's own may stand there."""
    sources = [name for name in files if name.endswith((".c", ".cc"))]
    return {CMAKE: render(CMAKE, prefix, sources=sources, model_sha256=checksum(program.model.source))}


def _arena_bytes(program: Program, cpu: Cpu) -> int:
    """The arena for CPUs with this one's pointers. It also fits CMSIS-NN, which a firmware may link unawares."""
    own, library = program.target, parse_target("cmsis-nn")
    is_own = own.cpu.pointer_bytes == cpu.pointer_bytes
    library_cpu = library.runtime.cpus.get(own.cpu.name, cpu) if is_own else cpu
    builds = (
        program if is_own else prepare(program.model, replace(own, cpu=cpu)),
        prepare(program.model, parse_target(f"cmsis-nn@{library_cpu.name}")),
    )
    arenas = (plan_memory(each).arena for each in builds)
    return max(arena.size for arena in arenas if arena)


def _kernels(program: Program, spelling: Mapping[str, str]) -> dict[str, str]:
    """For each operator of the model, the name of its kernel."""
    names = sorted({step.node.name for step in program.all_steps})
    return {name: spelling.get(name, name.title().replace("_", "")) for name in names}


def _lines(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), _BYTES_PER_LINE):
        yield "0x" + data[start : start + _BYTES_PER_LINE].hex(" ").replace(" ", ", 0x")
