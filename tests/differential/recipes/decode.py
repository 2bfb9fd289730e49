"""Random compressed constants: for TFLM_DECODE, some with a wrong header, and in the older metadata."""

from dataclasses import replace

import numpy as np

from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.model.compression import EXPANDED_TYPES
from tests.differential.recipes import transpose_conv, weighted
from tests.support.compressed_models import decode_inputs, huffman_inputs, packed_indexes, with_metadata


def output(dice, types):
    kind, shape = dice.pick(*types, "int8", "int8"), (*dice.shape(0, 2, 4), dice.pick(1, 3, 16, 37, 70))
    if not kind.startswith("int") or dice.rarely():
        return tensor(kind, shape)
    axis = dice.integer(0, len(shape) - 1) if dice.rarely() else dice.pick(0, len(shape) - 1)
    channels = shape[axis] if axis or dice.flip() else 1
    has_zero_points = dice.flip() if kind == "int8" else dice.rarely()
    return tensor(kind, shape, np.ones(channels), dice.rng.integers(-128, 128, channels) * has_zero_points, axis=axis)


def random_tables(dice, y):
    """Indexes, their width, and a table for each channel."""
    width = dice.integer(1, 7)
    length = dice.integer(1, 2**width)
    return dice.rng.integers(0, length, y.size), width, dice.values(y.type, (max(1, y.scales.size), length))


def lookup(dice):
    y = output(dice, (*EXPANDED_TYPES, "uint8"))
    indexes, width, tables = random_tables(dice, y)
    return decode_inputs(0, packed_indexes(indexes, width), tables, width, tables.shape[1]), y


def huffman(dice):
    y = output(dice, ("int16", "int16", "int32"))
    symbols = dice.values("int8" if y.type == "int8" else "int16", (12,))
    values = symbols[np.minimum(dice.rng.geometric(0.4, y.size), 11)]
    is_wide = dice.flip() if y.type == "int8" else not dice.rarely()
    stored = values if is_wide else values.astype(np.int8)
    return huffman_inputs(stored, dice.integer(1, 5), "uint32" if is_wide else "uint16"), y


def pruned(dice):
    y = output(dice, (*EXPANDED_TYPES, "uint8"))
    kept = dice.rng.random(y.size) < dice.pick(0, 0.3, 1)
    return decode_inputs(2, packed_indexes(kept.astype(int), 1), dice.values(y.type, (kept.sum(),))), y


def decode(dice):
    pairs = [dice.pick(lookup, huffman, pruned)(dice) for _ in range(dice.integer(1, 2))]
    inputs = [each for operands, _ in pairs for each in operands]
    if dice.rarely():
        header = inputs[1].data.copy()
        header[dice.pick(0, 1, 4)] = dice.pick(3, 127)
        inputs[:2] = dice.pick(
            [inputs[0], constant("uint8", header)], [replace(inputs[0], data=None), inputs[1]], inputs[:1]
        )
    decoding = layer("TFLM_DECODE", inputs, [y for _, y in pairs])
    other = layer("ABS", [tensor("float32", (1,))], tensor("float32", (1,)))
    return link(subgraph(decoding, other, outputs=[*decoding.outputs, *other.outputs]))


def metadata(dice):
    """A CONCATENATION, or a layer of another recipe with its weights and bias replaced.

    A single value stays as it is: where that is misread, the runtime stays within its buffer and shows no symptom.
    """
    if dice.rarely():
        kind = dice.pick(*EXPANDED_TYPES)
        x = tensor(kind, dice.shape(1, 1, 40), 1.0 if kind in ("int8", "int16") else None)
        return build(
            layer("CONCATENATION", [x, with_metadata(x, *random_tables(dice, x))], dice.like(x, (2 * x.size,)))
        )
    recipes = weighted.RECIPES | transpose_conv.RECIPES
    made = recipes[dice.pick(*recipes)](dice)
    graph = getattr(made, "model", made).main
    operands = graph.operators[0].inputs[1:]
    may_misread_bias = graph.output_tensors[0].type == "int16" and graph.operators[0].name != "FULLY_CONNECTED"
    types = set(EXPANDED_TYPES) - ({"int32"} if may_misread_bias else set())

    def compressed(each):
        axis = each.quantization.axis if each.scales.size > 1 else 0
        fits = each.size > 1 and axis in (0, each.rank - 1) and each.scales.size in (0, 1, each.shape[axis])
        if fits and each.index in operands and each.is_constant and each.type in types:
            return with_metadata(each, *random_tables(dice, each))
        return each

    return link(replace(graph, tensors=tuple(map(compressed, graph.tensors))))


RECIPES = {"TFLM_DECODE": decode, "compression metadata": metadata}
