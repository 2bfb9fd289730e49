"""What must happen to a model's file before a runtime can load it."""

from micro_rt.model.graph import Model
from micro_rt.targets.names import Target


def conversion_needed(model: Model, target: Target) -> str | None:
    return target.runtime.conversion_needed(model)
