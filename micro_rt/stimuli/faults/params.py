"""Changing a call's KernelData, whichever kernel it belongs to."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from micro_kernels.primitives.requantize import OutputStage
from micro_rt.operators.call import Call

T = TypeVar("T")


def output_stage_of(call: Call) -> OutputStage | None:
    stage = getattr(call.params, "output_stage", None)
    return stage if isinstance(stage, OutputStage) else None


def with_each(call: Call, kind: type[T], change: Callable[[T], T]) -> Call | None:
    """The call with every ``kind`` in its params changed, at any depth. None if ``change`` returns them all as is."""

    def changed(value: Any) -> Any:
        if isinstance(value, kind):
            return change(value)
        if not is_dataclass(value) or isinstance(value, type):
            return value
        old = {each.name: getattr(value, each.name) for each in fields(value)}
        new = {name: result for name, part in old.items() if (result := changed(part)) is not part}
        return replace(value, **new) if new else value

    params = changed(call.params)
    return None if params is call.params else replace(call, params=params)


def with_fields(call: Call, **values: object) -> Call:
    params: Any = call.params
    return replace(call, params=replace(params, **values))
