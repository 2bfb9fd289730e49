"""The smallest arena in which TFLM's ``AllocateTensors`` succeeds, found by following its allocations in order.

Persistent allocations grow down from the arena's end, and are never freed. Its start holds one thing after another:
the temporary tensors of each ``Prepare``, then the planner's tables, and at last the activations. Any of the three
can set the size, and ``arena_used_bytes()`` knows only the last.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from micro_kernels.primitives.cpu import Cpu
from micro_rt.errors import MicroRtError
from micro_rt.model.graph import Model, Tensor
from micro_rt.model.tensor_types import round_up
from micro_rt.operators.node import Node
from micro_rt.runtime.memory.plan import ArenaSize
from micro_rt.runtime.program import Program
from micro_rt.targets.allocations import Allocations, Sizes, Struct, int_array_bytes, sizeof
from micro_rt.targets.table import ARENA_ALIGNMENT
from micro_rt.targets.tflm.allocations import EVAL_TENSOR, TWO_POINTERS
from micro_rt.targets.verdict import Step, kernel_errors

_ALLOCATORS = Sizes(116, 116, 216)
"""``SingleArenaBufferAllocator``, ``GreedyMemoryPlanner`` and ``MicroAllocator``."""

_OPTIONS_ALLOCATOR = _SUBGRAPH = Sizes(8, 8, 16)
_VARIABLES, _VARIABLE = Sizes(12, 12, 16), Sizes(20, 20, 40)
_NODE = Sizes(32, 32, 64)
_TENSOR, _QUANTIZATION = Sizes(32, 40, 64), Sizes(12, 12, 24)
_COMPRESSED_TENSOR = Sizes(24, 24, 48)
_SCRATCH_REQUEST, _SPARE_REQUESTS = Sizes(12, 12, 16), 12
_ALLOCATION_INFO = Sizes(24, 24, 32)
_PLANNER_ENTRY = 40

_MARGIN, _MARGIN_PER_RECORD = 384, 64
"""What an estimate adds for larger structs: once for the allocators, and for each operator and ``TfLiteTensor``."""

_UNKNOWN_KERNEL = Allocations(
    64, 1024, lambda node: [*(each.nbytes for each in node.inputs if each), *(8 * each.size for each in node.outputs)]
)
"""The allowance for a kernel: the largest known structs, a copy of each input, and an int64 per output element."""


def variable_slots(model: Model) -> int:
    """The count for ``MicroResourceVariables::Create``: one per VAR_HANDLE of the main subgraph, or per name."""
    handles = [each for graph in model.subgraphs for each in graph.operators if each.name == "VAR_HANDLE"]
    names = {(each.options["container"], each.options["shared_name"]) for each in handles}
    return max(len(names), sum(each.name == "VAR_HANDLE" for each in model.main.operators))


def size_arena(
    program: Program, head: int, planned: int, scratch: Mapping[Node, int], variables: Iterable[int], doubts: list[str]
) -> ArenaSize:
    """The ``planned`` buffers take ``head`` bytes, and ``scratch`` says how many of them each layer requests.

    ``variables`` are the sizes of the variable tensors that the plan leaves out.
    """
    model, runtime, arena = program.model, program.target.runtime, _Arena(program.target.cpu)
    doubts = [*doubts, *runtime.arena_doubts]
    kernels = {step.node: _kernel(program, step, doubts) for step in program.all_steps}
    arena.keep_records(model)
    arena.keep_options(kernels.values())
    arena.keep_buffers(arena.sizeof(each.op_data) for each in kernels.values())
    storage = _variable_storage(program)
    for node, kernel in kernels.items():
        arena.prepare(kernel.opened(node), [*kernel.buffers(node), *storage.get(node, ())], scratch[node])
    arena.plan(model, planned, variables)
    arena.keep_inputs_and_outputs(model)
    arena.hold(head)
    records = len(kernels) + arena.most_opened + len(model.inputs) + len(model.outputs)
    margin = _MARGIN + _MARGIN_PER_RECORD * records if doubts else 0
    return ArenaSize(round_up(arena.peak + margin, ARENA_ALIGNMENT), arena.tail, tuple(dict.fromkeys(doubts)))


def _kernel(program: Program, step: Step, doubts: list[str]) -> Allocations:
    """A layer that does not run may lack what its entry reads, so the entry is tried first."""
    if step.loads and (kernel := program.target.runtime.allocations.get(step.node.name)):
        with suppress(MicroRtError), kernel_errors():
            kernel.buffers(step.node)
            kernel.opened(step.node)
            return kernel
    doubts.append(f"what {step.node.name} takes is unknown")
    return _UNKNOWN_KERNEL


def _variable_storage(program: Program) -> dict[Node, list[int]]:
    """A resource variable gets its bytes as the first layer that assigns to it is prepared."""
    names: dict[Tensor | None, object] = {}
    first_assignments: dict[object, Node] = {}
    for node in (step.node for step in program.all_steps if step.call):
        if node.name == "VAR_HANDLE":
            names[node.output] = node.options["shared_name"]
        elif node.name == "ASSIGN_VARIABLE" and node.input() in names:
            first_assignments.setdefault(names[node.input()], node)
    return {node: [node.input(1).nbytes] for node in first_assignments.values()}


class _Arena:
    """An arena as the model loads: the bytes kept at its end, and the most that both ends have held at once."""

    def __init__(self, cpu: Cpu) -> None:
        self.cpu, self.pointer = cpu, cpu.pointer_bytes
        self.tail = self.peak = self.requests = self.most_opened = 0

    def sizeof(self, struct: Struct) -> int:
        return sizeof(struct, self.cpu)

    def keep(self, size: int, alignment: int) -> None:
        self.tail = round_up(self.tail + size, alignment)

    def keep_array(self, struct: Struct, count: int = 1) -> None:
        self.keep(self.sizeof(struct) * count, self.pointer)

    def keep_buffers(self, sizes: Iterable[int]) -> None:
        for size in filter(None, sizes):
            self.keep(size, ARENA_ALIGNMENT)

    def hold(self, head: int) -> None:
        self.peak = max(self.peak, head + self.tail)

    @property
    def request_list(self) -> int:
        """The bytes of the list of scratch requests, which lies at the arena's start until the plan is made."""
        return self.sizeof(_SCRATCH_REQUEST) * (self.requests + _SPARE_REQUESTS)

    def keep_records(self, model: Model) -> None:
        self.keep_array(_ALLOCATORS)
        if slots := variable_slots(model):
            self.keep_buffers([self.sizeof(_VARIABLES), self.sizeof(_VARIABLE) * slots])
        self.keep_array(_OPTIONS_ALLOCATOR)
        for graph in model.subgraphs:
            self.keep_array(_SUBGRAPH)
            self.keep_array(EVAL_TENSOR, len(graph.tensors))
            self.keep_array(_NODE, len(graph.operators))
            if compressed := sum(bool(each.compression) for each in graph.tensors):
                self.keep_array(_COMPRESSED_TENSOR, compressed)
                self.keep_array(self.pointer, len(graph.tensors))

    def keep_options(self, kernels: Iterable[Allocations]) -> None:
        """Options of whole words are aligned as words, those of two pointers as pointers, and the others not at all."""
        for kernel in kernels:
            if size := self.sizeof(kernel.options):
                self.keep(size, self.pointer if kernel.options is TWO_POINTERS else 1 if size % 4 else 4)

    def tensor_parts(self, tensor: Tensor) -> Iterator[tuple[int, int]]:
        """The size and the alignment of each part of a ``TfLiteTensor``. It has a zero point for every scale."""
        yield self.sizeof(_TENSOR), self.pointer
        if tensor.scales.size and tensor.zero_points.size:
            yield self.sizeof(_QUANTIZATION), self.pointer
            yield int_array_bytes(tensor.scales.size), 4

    def prepare(self, opened: Iterable[Tensor | None], buffers: Iterable[int], requests: int) -> None:
        """The allocator lets a buffer overrun the temporary tensors, but the kernel then works from damaged ones."""
        head, tensors = self.request_list, list(filter(None, opened))
        self.most_opened = max(self.most_opened, len(tensors))
        for size, alignment in (part for tensor in tensors for part in self.tensor_parts(tensor)):
            head = round_up(head, alignment) + size
        self.keep_buffers(buffers)
        self.hold(head)
        self.requests += requests

    def plan(self, model: Model, planned: int, variables: Iterable[int]) -> None:
        if self.requests:
            self.keep_array(self.pointer, self.requests)
        self.keep_buffers(variables)
        entries = self.requests + sum(len(graph.tensors) for graph in model.subgraphs)
        tables = self.request_list + self.pointer * len(model.subgraphs) + self.sizeof(_ALLOCATION_INFO) * entries
        self.hold(round_up(tables, ARENA_ALIGNMENT) + round_up(_PLANNER_ENTRY * planned, ARENA_ALIGNMENT))

    def keep_inputs_and_outputs(self, model: Model) -> None:
        for tensors in (model.inputs, model.outputs):
            self.keep(self.pointer * len(tensors), ARENA_ALIGNMENT)
            for part in (part for tensor in tensors for part in self.tensor_parts(tensor)):
                self.keep(*part)
