"""What a configured layer holds, whichever kernel runs it.

Code that serves many kernels asks here, and never looks for a field of the params by its name. For that, all params
classes give one name to one meaning. Offsets are added to codes, and a positive shift is to the left.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from enum import Enum
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from micro_kernels.operators.fixed_point_softmax import FixedPointSoftmaxParams
from micro_kernels.operators.quantized_arithmetic import AddParams
from micro_kernels.operators.table_softmax import TableSoftmaxParams
from micro_kernels.primitives.arrays import Array, Ints
from micro_kernels.primitives.clamp import Clamp
from micro_kernels.primitives.requantize import Multiplier, OutputStage
from micro_kernels.primitives.rescale import InputStage
from micro_kernels.primitives.window import Window
from micro_rt.model.graph import Tensor
from micro_rt.operators.call import Call

T = TypeVar("T")

_OFFSETS = (("input_offset", "input1_offset", "lhs_offset"), ("weights_offset", "input2_offset", "rhs_offset"))
"""The names of the first operand's offset, and of the second's."""
_ACTIVATION_OFFSETS = (*_OFFSETS[0], "input2_offset", "input_zero_point")
_INLINED = ("output_stage", "window", "clamp", "exponential")
"""Fields whose own name is left out of their constants' names."""


@dataclass(frozen=True)
class LayerDescription:
    """A view of a call's params. What its kernel does not have is None, or empty."""

    call: Call

    @property
    def window(self) -> Window | None:
        return cast(Window | None, self._field("window"))

    @property
    def columns_read(self) -> int | None:
        """The input's further columns count as padding."""
        return cast(int | None, self._field("columns_read"))

    @property
    def offsets(self) -> tuple[int | None, ...]:
        """Of the first two operands, where the kernel adds them itself."""
        return tuple(self._field(*names) for names in _OFFSETS)

    @property
    def input_multipliers(self) -> tuple[Multiplier, ...]:
        """One for each input that is rescaled first: both of an ADD, or the differences in a SOFTMAX."""
        match self.call.params:
            case AddParams(input1=first, input2=second):
                return first.multiplier, second.multiplier
            case FixedPointSoftmaxParams(exponential=exponential):
                return (exponential.input_multiplier,)
            case TableSoftmaxParams(input_multiplier=multiplier):
                return (multiplier,)
        return ()

    @property
    def left_shift(self) -> int | None:
        params = self.call.params
        return params.input1.left_shift if isinstance(params, AddParams) else None

    @property
    def diff_min(self) -> int | None:
        params = self.call.params
        return params.exponential.diff_min if isinstance(params, FixedPointSoftmaxParams) else None

    @property
    def softmax_tables(self) -> dict[str, Ints]:
        if not isinstance(params := self.call.params, TableSoftmaxParams):
            return {}
        return {"exp_lut": params.exp_lut, "one_over_one_plus_x_lut": params.one_over_one_plus_x_lut}

    @property
    def output_stage(self) -> OutputStage | None:
        return cast(OutputStage | None, self._field("output_stage"))

    @property
    def clamp(self) -> Clamp | None:
        return stage.clamp if (stage := self.output_stage) else cast(Clamp | None, self._field("clamp"))

    def with_output_stage(self, stage: OutputStage) -> Call:
        return self._with_fields(output_stage=stage)

    def without_input_offsets(self) -> Call | None:
        """Weights keep theirs. None if they are all 0 already."""
        if names := [name for name in _ACTIVATION_OFFSETS if getattr(self.call.params, name, 0)]:
            return self._with_fields(**dict.fromkeys(names, 0))
        return self.with_each(InputStage, lambda stage: replace(stage, offset=0) if stage.offset else stage)

    def with_each(self, kind: type[T], change: Callable[[T], T]) -> Call | None:
        """The call with every ``kind`` in its params changed, at any depth. None if ``change`` returns all as is."""

        def changed(value: Any) -> Any:
            if isinstance(value, kind):
                return change(value)
            if not is_dataclass(value) or isinstance(value, type):
                return value
            old = {each.name: getattr(value, each.name) for each in fields(value)}
            new = {name: result for name, part in old.items() if (result := changed(part)) is not part}
            return replace(value, **new) if new else value

        params = changed(self.call.params)
        return None if params is self.call.params else replace(self.call, params=params)

    def _field(self, *names: str) -> Any:
        return next((getattr(self.call.params, name) for name in names if hasattr(self.call.params, name)), None)

    def _with_fields(self, **values: object) -> Call:
        params: Any = self.call.params
        return replace(self.call, params=replace(params, **values))


class Constant(NamedTuple):
    """A number, an array or a choice in a kernel's params."""

    name: str
    value: Array | np.generic | float | Enum
    remark: str = ""


def named_constants(value: object, name: str = "") -> Iterator[Constant]:
    """All that params hold, each named by the fields that lead to it. Users' C has these names, so they must stay."""
    if isinstance(value, Multiplier):
        stem = name.removesuffix("multiplier").rstrip("_")
        real = "" if value.real.ndim else f"for {float(value.real):.9g}, "
        yield Constant(_joined(stem, "multiplier"), value.mantissa, f"{real}{value.rounding.name} rounding")
        yield Constant(_joined(stem, "shift"), value.exponent)
    elif isinstance(value, np.ndarray | np.generic | int | float | Enum):
        yield Constant(name or "value", value)
    else:
        for field, member in _members(value).items():
            yield from named_constants(member, name if field in _INLINED else _joined(name, field))


def _members(value: object) -> dict[str, object]:
    """A function, a tensor or a text has none."""
    if isinstance(value, OutputStage):
        return {"output_offset": value.offset, "output": value.multiplier, "clamp": value.clamp}
    if isinstance(value, Clamp):
        return {"activation_min": value.low, "activation_max": value.high}
    if isinstance(value, Window):
        pairs = {"filter" if field == "size" else field: pair for field, pair in vars(value).items()}
        return {f"{stem}_{axis}": each for stem, pair in pairs.items() for axis, each in zip("hw", pair, strict=True)}
    if isinstance(value, range | slice):
        return {"start": value.start, "stop": value.stop, "step": value.step}
    if isinstance(value, tuple | list):
        return dict(zip(getattr(value, "_fields", map(str, range(len(value)))), value, strict=True))
    if is_dataclass(value) and not isinstance(value, Tensor):
        return {each.name: getattr(value, each.name) for each in fields(value) if each.repr}
    return {}


def _joined(stem: str, name: str) -> str:
    return f"{stem}_{name}" if stem else name
