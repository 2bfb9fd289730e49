"""onert-micro's heap: a block per tensor, from just before its writer to just after its last reader."""

from micro_rt.runtime.memory.plan import Buffer, MemoryPlan, Scratch, bytes_in_use
from micro_rt.runtime.program import Program

_LEFT_OUT = ("the runtime's own maps and vectors", "the heap's overhead per block, and its fragmentation")


def plan_heap(program: Program, scratch: Scratch, doubts: list[str]) -> MemoryPlan:
    graph, end = program.model.main, len(program.steps)
    blocks = {tensor.index: Buffer(tensor, tensor.nbytes, 0, min(1, end)) for tensor in program.model.inputs}
    temporaries = []
    for now, step in enumerate(program.steps, start=1):
        node, in_place = step.node, program.target.runtime.runs_in_place(graph, step.node.operator)
        for index in node.operator.inputs:
            if index in blocks:
                blocks[index].last = end if in_place else now
        blocks |= {tensor.index: Buffer(tensor, tensor.nbytes, now, now, node) for tensor in node.outputs}
        if in_place and node.operator.inputs and (taken := blocks.get(node.operator.inputs[0])):
            output = blocks[node.output.index]
            output.size, output.overwrites, taken.last = taken.size, (taken,), max(taken.first, now - 1)
        temporaries += [Buffer(None, size, now, now, node) for size in scratch(step)]
    for index in blocks.keys() & graph.outputs:
        blocks[index].last = end
    if any(step.node.name == "WHILE" for step in program.steps):
        doubts.append("the tensors inside its loops are not counted")

    buffers = sorted([*blocks.values(), *temporaries], key=lambda each: each.first)
    return MemoryPlan("heap", max(bytes_in_use(buffers, end + 1)), tuple(buffers), _LEFT_OUT, tuple(doubts))
