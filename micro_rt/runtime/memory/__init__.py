"""How much RAM a model's tensors take on a target, and where they lie."""

from micro_rt.errors import MicroRtError
from micro_rt.runtime.memory.arena import plan_arena
from micro_rt.runtime.memory.heap import plan_heap
from micro_rt.runtime.memory.loading import variable_slots
from micro_rt.runtime.memory.plan import ArenaSize, Buffer, MemoryPlan
from micro_rt.runtime.program import Program
from micro_rt.targets.verdict import Step, kernel_errors

__all__ = ["ArenaSize", "Buffer", "MemoryPlan", "plan_memory", "variable_slots"]


def plan_memory(program: Program) -> MemoryPlan:
    """The plan of the target's allocator. For a model that the target refuses it is an estimate."""
    runtime = program.target.runtime
    doubts = ["the target does not run this model"] if program.failures else []
    if runtime.allocator is None:
        doubts.append("desktop TFLite has a planner of its own, and this is TFLM's")

    def scratch(step: Step) -> list[int]:
        requests = runtime.scratch.get(step.node.name)
        try:
            with kernel_errors():
                return requests(step.node) if requests and step.loads else []
        except MicroRtError:
            doubts.append(f"the scratch of {step.node} is unknown")
            return []

    return (plan_heap if runtime.allocator == "heap" else plan_arena)(program, scratch, doubts)
