"""What a user's kernel is told of its layer. This is public and kept for good; the KernelData behind it is neither."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from micro_kernels.primitives.arrays import Array, Floats
from micro_kernels.primitives.requantize import OutputStage
from micro_rt.errors import KernelError
from micro_rt.model.graph import Tensor, read_only
from micro_rt.operators.description import LayerDescription
from micro_rt.operators.node import Node
from micro_rt.operators.weighted import LAYOUTS
from micro_rt.targets.verdict import Step

_ARITY = {**dict.fromkeys(LAYOUTS, 3), "TRANSPOSE_CONV": 4, "RESHAPE": 2}
"""A file may leave out the last input of these operators. A kernel is given it all the same, as absent."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LayerTensor:
    """A layer's tensor: ``real = scale * (code - zero_point)``, with no scale, one, or one per index of ``axis``."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    is_constant: bool
    scale: np.float32
    zero_point: int
    scales: Floats
    zero_points: NDArray[np.int32]
    axis: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    """One operator as its target configured it. What the target does not have for this layer is None.

    A multiplier and its shift stand for ``multiplier * 2**(shift - 31)``. Pairs are (height, width). The object stays
    the same throughout a run, so it can be the key of a cache.
    """

    operator: str
    index: int
    inputs: tuple[LayerTensor | None, ...]
    outputs: tuple[LayerTensor, ...]
    options: Mapping[str, Any]
    window: tuple[int, int] | None = None
    stride: tuple[int, int] | None = None
    dilation: tuple[int, int] | None = None
    padding: tuple[int, int] | None = None
    input_offsets: tuple[int, ...]
    input_multipliers: tuple[int, ...] | None = None
    input_shifts: tuple[int, ...] | None = None
    left_shift: int | None = None
    diff_min: int | None = None
    output_multipliers: NDArray[np.int32] | None = None
    output_shifts: NDArray[np.int32] | None = None
    output_offset: int
    rounding: str | None = None
    clamp: tuple[float, float] | None = None
    exp_lut: NDArray[np.int16] | None = None
    one_over_one_plus_x_lut: NDArray[np.int16] | None = None
    _output_stage: OutputStage | None = field(default=None, repr=False)

    def requantize(self, accumulators: ArrayLike) -> Array:
        """Output codes from integer sums, by the target's own multiplier, rounding, offset and clamp."""
        if self._output_stage is None:
            raise KernelError(f"the target does not requantize this {self.operator}")
        if (dtype := np.asarray(accumulators).dtype).kind not in "iu":
            raise KernelError(f"requantize takes integer accumulators, not {dtype}")
        return self._output_stage(accumulators).astype(self.outputs[0].dtype)


def operands_of(node: Node) -> tuple[Tensor | None, ...]:
    """The inputs that a user's kernel is given."""
    return (*node.inputs, *[None] * (_ARITY.get(node.name, 0) - len(node.inputs)))


def layer_of(step: Step) -> Layer:
    node, inputs = step.node, operands_of(step.node)
    offsets = [-tensor.zero_point if tensor else 0 for tensor in inputs]
    fields: dict[str, Any] = {"output_offset": node.output.zero_point}
    if step.call:
        described = LayerDescription(step.call)
        fields |= _configured_fields(node, described)
        for position, offset in enumerate(described.offsets):
            if offset is not None and node.name != "TRANSPOSE_CONV":  # whose kernel has its operands in another order
                offsets[position] = offset
    return Layer(
        operator=node.name,
        index=node.operator.index,
        inputs=tuple(_tensor_of(tensor) if tensor else None for tensor in inputs),
        outputs=tuple(map(_tensor_of, node.outputs)),
        options=node.options,
        input_offsets=tuple(offsets),
        **fields,
    )


def _configured_fields(node: Node, described: LayerDescription) -> dict[str, Any]:
    fields: dict[str, Any] = {"left_shift": described.left_shift, "diff_min": described.diff_min}
    fields |= {name: read_only(table.astype(np.int16)) for name, table in described.softmax_tables.items()}
    if window := described.window:
        fields.update(window=window.size, stride=window.stride, dilation=window.dilation, padding=window.padding)
    if multipliers := described.input_multipliers:
        fields["input_multipliers"] = tuple(int(each.mantissa) for each in multipliers)
        fields["input_shifts"] = tuple(int(each.exponent) for each in multipliers)
        fields["rounding"] = multipliers[0].rounding.name
    if stage := described.output_stage:
        fields |= _output_scaling(node, stage)
    if clamp := described.clamp:
        number = float if node.output.dtype.kind == "f" else int
        fields["clamp"] = number(clamp.low), number(clamp.high)
    return fields


def _output_scaling(node: Node, stage: OutputStage) -> dict[str, Any]:
    """A layer with weights has a multiplier for each channel even if they are equal, so that one loop serves all."""
    multiplier = stage.multiplier
    count = node.output.shape[-1] if node.name in (*LAYOUTS, "TRANSPOSE_CONV") else multiplier.mantissa.size
    return {
        "output_multipliers": np.broadcast_to(multiplier.mantissa.astype(np.int32), count),
        "output_shifts": np.broadcast_to(multiplier.exponent.astype(np.int32), count),
        "output_offset": stage.offset,
        "rounding": multiplier.rounding.name,
        "_output_stage": stage,
    }


def _tensor_of(tensor: Tensor) -> LayerTensor:
    return LayerTensor(
        name=tensor.name,
        dtype=tensor.dtype,
        shape=tensor.shape,
        is_constant=tensor.is_constant,
        scale=tensor.scale,
        zero_point=tensor.zero_point,
        scales=read_only(tensor.scales),
        zero_points=read_only(tensor.zero_points.astype(np.int32)),
        axis=tensor.quantization.axis if tensor.quantization else 0,
    )
