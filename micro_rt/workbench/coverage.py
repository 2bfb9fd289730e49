"""The ranges of shape, scale and value on which a kernel was compared. A match says nothing of what lies outside."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from micro_kernels.operators.weighted import WeightedParams, accumulate
from micro_kernels.primitives.arrays import Array
from micro_rt.operators.description import LayerDescription
from micro_rt.operators.weighted import LAYOUTS
from micro_rt.targets.verdict import Step
from micro_rt.workbench.case import BROADCASTING

Covered = Mapping[str, tuple[Any, ...]]
"""By quantity, its least and greatest number, or else all of its names that occurred."""

_ORDER = (
    *("elements", "rank", "batches", "height", "width", "depth", "channels", "groups", "last_axis", "broadcast"),
    *("window", "stride", "dilation", "padding", "activation", "input_scale", "input_zero_point"),
    *("output_zero_point", "input_shift", "shift", "weights", "bias", "sums", "input_values", "magnitudes", "special"),
)


def widened(covered: Covered, step: Step, values: Mapping[int, Array]) -> Covered:
    """``covered`` with one more layer, which ran on these tensors."""
    merged = dict(covered)
    for name, found in (*_shapes(step), *_scaling(step), *_values(step, values)):
        if isinstance(found, str):
            merged[name] = tuple(sorted({*merged.get(name, ()), found}))
        elif (numbers := np.asarray(found)).size:
            ends = (*merged.get(name, ()), numbers.min().item(), numbers.max().item())
            merged[name] = min(ends), max(ends)
    return {name: merged[name] for name in _ORDER if name in merged}


def described(covered: Covered) -> str:
    """As in ``depth 1 to 65,537; activation NONE, RELU``."""

    def span(ends: tuple[Any, ...]) -> str:
        if isinstance(ends[0], str):
            return ", ".join(ends)
        return " to ".join(f"{end:.3g}" if isinstance(end, float) else f"{end:,}" for end in dict.fromkeys(ends))

    return "; ".join(f"{name.replace('_', ' ')} {span(ends)}" for name, ends in covered.items())


def _shapes(step: Step) -> Iterator[tuple[str, object]]:
    node, window = step.node, LayerDescription(step.call).window if step.call else None
    if (x := node.optional(0)) is None:
        return
    yield "elements", x.size
    if node.name == "FULLY_CONNECTED":
        channels, depth = node.input(1).shape[-2:]
        yield from {"batches": x.size // depth, "depth": depth, "channels": channels}.items()
    elif window and x.rank == 4:
        yield from zip(("batches", "height", "width", "depth"), x.shape, strict=True)
        yield from {"window": window.size, "stride": window.stride, "padding": window.padding}.items()
        if node.name in LAYOUTS:
            yield from {"channels": node.output.shape[-1], "dilation": window.dilation}.items()
        if node.name == "CONV_2D":
            yield "groups", x.shape[3] // node.input(1).shape[3]
    else:
        yield from {"rank": x.rank, "last_axis": x.shape[-1:]}.items()
    if node.name in BROADCASTING:
        are_broadcast = (each.shape != node.output.shape for each in (x, node.input(1)))
        yield (
            "broadcast",
            ("neither", "first", "second", "both")[sum(each << at for at, each in enumerate(are_broadcast))],
        )


def _scaling(step: Step) -> Iterator[tuple[str, object]]:
    node = step.node
    if activation := node.options.get("fused_activation_function"):
        yield "activation", str(activation)
    if (x := node.optional(0)) and x.scales.size:
        yield from {"input_scale": x.scales, "input_zero_point": x.zero_points}.items()
    if node.output.scales.size:
        yield "output_zero_point", node.output.zero_points
    if step.call:
        layer = LayerDescription(step.call)
        yield "input_shift", [each.exponent for each in layer.input_multipliers]
        if layer.output_stage:
            yield "shift", layer.output_stage.multiplier.exponent


def _values(step: Step, values: Mapping[int, Array]) -> Iterator[tuple[str, object]]:
    node = step.node
    for x in (values[each.index] for each in node.inputs if each and not each.is_constant):
        if x.dtype.kind in "iu":
            yield "input_values", x
        elif x.dtype == np.float32:
            yield "magnitudes", np.abs(x[np.isfinite(x) & (x != 0)])
            special = {"NaN": np.isnan(x), "infinity": np.isinf(x), "-0": (x == 0) & np.signbit(x)}
            yield from (("special", name) for name, found in special.items() if found.any())
    if step.call and node.name in LAYOUTS and all(each is None or each.is_constant for each in node.inputs[1:]):
        weights, bias = (each.tensor.data if each.tensor else None for each in step.call.operands[1:3])
        constants = {"weights": weights, "bias": bias}
        yield from ((name, each[np.isfinite(each)]) for name, each in constants.items() if each is not None)
        if isinstance(step.call.params, WeightedParams) and weights is not None and node.input().index in values:
            x = values[node.input().index]
            yield "sums", accumulate(step.call.params, x, weights, bias, (len(x), *node.output.shape))
