"""Right int8 kernels in plain arithmetic. Each takes the name of a bug that optimised kernels have had, or None."""

from itertools import product

import numpy as np

from micro_kernels.primitives.fixed_point_math import exp_on_negative_values, reciprocal


def scaled(x, multiplier, shift, bug=None):
    multiplier, shift = np.asarray(multiplier, np.int64), np.asarray(shift, np.int64)
    left, right = np.maximum(shift, 0) * (bug != "left-shift-ignored"), np.maximum(-shift, 0)
    high = ((x << left) * multiplier + 2**30 - (x < 0) * (bug == "high-ties-away")) >> 31
    if bug == "long-shift-truncates":
        return np.where(right > 16, high >> right, scaled(x, multiplier, shift))
    return (high + (1 << right >> 1) - ((high < 0) & (right > 0) & (bug != "ties-upward"))) >> right


def codes(layer, sums, bug):
    sums = np.clip(sums, -(2**23), 2**23 - 1) if bug == "24-bit-sum" else sums
    result = scaled(sums, layer.output_multipliers, layer.output_shifts, bug)
    result = (result.astype(np.int16).astype(np.int64) if bug == "16-bit-code" else result) + layer.output_offset
    clamped = np.clip(result, *layer.clamp)
    if bug == "leftover-not-clamped" and result.shape[-1] > 4 and result.shape[-1] % 4:
        clamped[..., -1] = np.clip(result[..., -1], -128, 127)
    return clamped.astype(np.int8)


def taps(layer, x, bug):
    """Each tap's place in the window, the pixels under it, and which of them are inside the image."""
    dilation = (layer.dilation[0],) * 2 if bug == "square-dilation" else layer.dilation
    padding = np.array(layer.padding).astype(np.int8) if bug == "8-bit-padding" else layer.padding
    x = x[np.minimum(np.arange(len(x)), 1)] if bug == "third-batch" else x
    for tap in product(*map(range, layer.window)):
        rows, columns = (
            np.arange(layer.outputs[0].shape[1 + at]) * layer.stride[at] + tap[at] * dilation[at] - padding[at]
            for at in (0, 1)
        )
        inside = np.outer((rows >= 0) & (rows < x.shape[1]), (columns >= 0) & (columns < x.shape[2]))[..., None]
        yield tap, x.take(rows, 1, mode="clip").take(columns, 2, mode="clip").astype(np.int64), inside


def convolution(layer, x, weights, bias, bug):
    filters = (weights.swapaxes(0, 3) if layer.operator == "DEPTHWISE_CONV_2D" else weights).astype(np.int64)
    filters = np.maximum(filters, -127) if bug == "symmetric-weights" else filters
    groups, depth = x.shape[3] // filters.shape[3], filters.shape[3]
    offset = int(np.int64(layer.input_offsets[0]).astype(np.int8)) if bug == "8-bit-offset" else layer.input_offsets[0]
    sums = np.zeros(layer.outputs[0].shape, np.int64) + (0 if bias is None else bias)
    for (row, column), pixels, inside in taps(layer, x, bug):
        grouped = ((pixels + offset) * inside).reshape(-1, groups, depth)
        grouped = grouped[:, [0] * groups] if bug == "groups-ignored" else grouped
        factors = filters[:, row, column].reshape(groups, -1, depth)
        sums += np.einsum("pgd,god->pgo", grouped, factors).reshape(sums.shape)
    return codes(layer, sums, bug)


def average_pool(layer, x, bug):
    sums = count = 0
    for _, pixels, inside in taps(layer, x, bug):
        sums, count = sums + pixels * inside, count + inside
    sums = sums.astype(np.int16).astype(np.int64) if bug == "16-bit-sum" else sums
    means = (np.abs(sums) + count // 2) // count
    if bug == "short-reciprocal":
        means = (np.abs(sums) * ((2**16 + count // 2) // count) + 2**15) >> 16
    return np.clip(np.sign(sums) * means, *layer.clamp).astype(np.int8)


def softmax(layer, x, bug):
    rows = x.astype(np.int64)
    differences = rows - rows.max(axis=-1, keepdims=True)
    counted = differences >= layer.diff_min + {"diff-min-above": 1, "diff-min-below": -1}.get(bug, 0)
    exponents = scaled(differences * counted, layer.input_multipliers[0], layer.input_shifts[0])
    exponentials = (exp_on_negative_values(exponents, 5) & ~int(bug == "even-exponentials")) * counted
    inverse, shift = reciprocal(((exponentials + 2**11) >> 12).sum(axis=-1, keepdims=True), 12)
    return np.minimum(scaled(exponentials, inverse, -23 - shift) - 128, 127).astype(np.int8)


def add(layer, a, b, bug):
    shape = layer.outputs[0].shape
    b = np.resize(b, shape) if bug == "broadcast-by-repeating" else b
    inputs = zip((a, b), layer.input_offsets, layer.input_multipliers, layer.input_shifts, strict=True)
    input_bug = bug.removeprefix("input-") if bug and bug.startswith("input-") else None
    terms = (scaled((x.astype(np.int64) + offset) << 20, *multiplier, input_bug) for x, offset, *multiplier in inputs)
    return codes(layer, sum(terms), bug).reshape(shape)
