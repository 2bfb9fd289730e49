"""Ways to damage a file: blindly, by the numbers in a flatbuffer, and by the structure of a graph or a manifest."""

import contextlib
import functools
import math
import re
import struct
from dataclasses import replace

import numpy as np
from circle_schema.v0_10 import circle

import micro_rt
from micro_rt.model import schema
from micro_rt.model.graph import ABSENT, Quantization
from micro_rt.model.tensor_types import OPAQUE_TYPES, TYPE_CODES, dtype_of
from micro_rt.model.writer import serialize
from micro_rt.targets.names import all_runtimes

SMALL = [-2, -1, 0, 0, 1, 1, 2, 3, 4, 5, 8]
LARGE = [-(2**31), -32769, -129, 127, 128, 255, 256, 1000, 32767, 32768, 2**16, 2**20, 2**24, 2**31 - 1]
REALS = [0.0, -0.0, -1.0, 1.0, 1 / 256, 2.0**-15, 1e-45, 1e-38, 1e-9, 1e9, 3e38, math.inf, -math.inf, math.nan]
TOKENS = [
    *(bytes([byte]) for byte in b"\0\xff\r\n\t ,;.-:=*#\"'\\[]{}()<>0179aefx"),
    *(b"", b"9" * 30, b"9" * 5000, b"1e999", b"nan", b"-inf", b"0x", b"ffffffff", b"4294967296", b"/*", b"//"),
    *(b"\n*\n", b"\n#if 0\n", b" <repeats 99999999 times>", b"\x1b[", b"\xff\xfe", "\u0663\u00b2".encode()),
]
COMMON_TYPES = ["float32", "int8", "uint8", "int16", "int32", "int64", "bool", "int4"]
OPERATORS = sorted({name for each in all_runtimes() for name in each.operators} & {*schema.OPERATOR_CODES})
_MOST_STORED = 2**16
_WORD = re.compile(rb"\w*")


def integer(dice):
    return dice.choice(SMALL if dice.random() < 0.6 else LARGE)


def flip_bytes(data, dice):
    """Bytes and aligned words overwritten in place, or the end cut off."""
    data = bytearray(data)
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data))
        if dice.random() < 0.5:
            data[at] = dice.choice([data[at] ^ 1 << dice.randrange(8), dice.randrange(256), 0, 255])
        else:
            data[at & ~3 : (at & ~3) + 4] = struct.pack("<i", integer(dice))
    return bytes(data[: dice.randrange(len(data))] if dice.random() < 0.05 else data)


def edit_text(data, dice):
    """Words and stretches overwritten, removed, repeated or moved."""
    for _ in range(dice.randint(1, 4)):
        start, other = dice.randint(0, len(data)), dice.randint(0, len(data))
        end = start + dice.choice([0, 1, 1, 4, 40, len(_WORD.match(data, start)[0]), other])
        pieces = [dice.randbytes(1), data[start:end] * dice.choice([2, 2, 9]), data[other : other + 20]]
        data = data[:start] + dice.choice(TOKENS if dice.random() < 0.6 else pieces) + data[end:]
    return data


@functools.lru_cache(maxsize=2048)
def _vectors(data):
    """Offset, dtype and length of a sound model's shapes, scales, zero points, tensor lists and constants."""
    model, root = micro_rt.load(data), circle.Model.Model.GetRootAs(data)
    views = [each.data for graph in model.subgraphs for each in graph.tensors if each.is_constant]
    views += [view for graph in model.subgraphs for each in graph.tensors for view in (each.scales, each.zero_points)]
    for graph in map(root.Subgraphs, range(root.SubgraphsLength())):
        views += [graph.Tensors(at).ShapeAsNumpy() for at in range(graph.TensorsLength())]
        for table in (graph, *map(graph.Operators, range(graph.OperatorsLength()))):
            views += [table.InputsAsNumpy(), table.OutputsAsNumpy()]
    starts = [np.frombuffer(source, np.uint8).ctypes.data for source in (data, model.source)]
    return [
        (view.ctypes.data - start, view.dtype, view.size)
        for view in views
        for start in set(starts)
        if np.ndim(view) and view.size and 0 <= view.ctypes.data - start < len(data)
    ]


def change_numbers(data, dice):
    """The file keeps its layout, which makes this far cheaper than `change_graph`."""
    vectors, changed = _vectors(data), bytearray(data)
    for offset, dtype, size in dice.choices(vectors, k=dice.randint(1, 2)):
        value = dice.choice(REALS) if dtype.kind == "f" else integer(dice)
        if dtype == np.int64 and dice.random() < 0.2:
            value = dice.choice([-(2**63), 2**32, 2**63 - 1])
        with np.errstate(all="ignore"):
            np.frombuffer(changed, dtype, size, offset)[dice.randrange(size)] = np.array(value).astype(dtype)
    return bytes(changed)


def _edited(items, dice, new):
    """One item removed, replaced or inserted."""
    at = dice.randint(0, len(items))
    return (*items[:at], *dice.choice([(), (new,), (new,)]), *items[at + dice.randint(0, 1) :])


def _recast(tensor, type_name, shape):
    """A constant gets values to match, or becomes a computed tensor if it would be too large."""
    data = None
    if tensor.is_constant and min(shape, default=0) >= 0 and math.prod(max(1, n) for n in shape) <= _MOST_STORED:
        with np.errstate(all="ignore"):
            data = np.resize(tensor.data.real.astype(np.float64), shape).astype(dtype_of(type_name))
    return replace(tensor, type=type_name, shape=shape, data=None if type_name in OPAQUE_TYPES else data)


def _type(dice):
    return dice.choice(COMMON_TYPES if dice.random() < 0.7 else list(TYPE_CODES))


def _change_tensor(graph, dice):
    tensor = dice.choice(graph.tensors)
    scales, zero_points = (dice.choice([0, 1, 1, 2, *tensor.shape[:1]]) % 100 for _ in range(2))
    changed = dice.choice([
        lambda: _recast(tensor, _type(dice), tensor.shape),
        lambda: _recast(tensor, tensor.type, _edited(tensor.shape, dice, integer(dice))),
        lambda: _recast(tensor, tensor.type, tuple(dice.choices([1, 1, 2], k=dice.randint(0, 8)))),
        lambda: replace(tensor, data=None),
        lambda: _recast(replace(tensor, data=np.arange(3)), tensor.type, tensor.shape),
        lambda: replace(tensor, is_variable=not tensor.is_variable),
        lambda: replace(tensor, quantization=None),
        lambda: replace(tensor, name=dice.choice(["", "*/\n#error \x1b[2J", "[/b]<b>{{\u202e", "a" * 5000])),
        lambda: replace(tensor, quantization=Quantization(
            np.full(scales, dice.choice(REALS), np.float32), np.full(zero_points, integer(dice)), integer(dice)
        )),
    ])()  # fmt: skip
    inputs = (*graph.inputs, tensor.index) if tensor.is_constant and not changed.is_constant else graph.inputs
    return replace(graph, tensors=tuple(changed if each is tensor else each for each in graph.tensors), inputs=inputs)


def _change_all_alike(graph, dice):
    """An extent or a type changes wherever it occurs, so that the tensors may well still fit each other."""
    sample = dice.choice(graph.tensors)
    extents, types = {}, {}
    if sample.shape and dice.random() < 0.7:
        extents[dice.choice(sample.shape)] = abs(integer(dice)) % 2**31
    else:
        types[sample.type] = _type(dice)
    tensors = (
        _recast(each, types.get(each.type, each.type), tuple(extents.get(n, n) for n in each.shape))
        for each in graph.tensors
    )
    return replace(graph, tensors=tuple(tensors))


def _change_option(graph, dice):
    operator = dice.choice(graph.operators)
    name, old = dice.choice(list(operator.options.items()))
    if isinstance(old, bool | float):
        new = not old if isinstance(old, bool) else dice.choice(REALS)
    elif isinstance(old, int | str):
        new = integer(dice) if isinstance(old, int) else dice.randrange(7)
    else:
        new = _edited(old, dice, integer(dice)) if isinstance(old, tuple) else None
    return _with(graph, operator, replace(operator, options={**operator.options, name: new}, has_options=True))


def _change_operator(graph, dice):
    operator, index = dice.choice(graph.operators), dice.randrange(len(graph.tensors))
    changes = [
        {"name": dice.choice(OPERATORS), "options": {}},
        {"inputs": _edited(operator.inputs, dice, dice.choice([index, index, ABSENT]))},
        {"outputs": _edited(operator.outputs, dice, index)},
        {"intermediates": _edited(operator.intermediates, dice, index)},
        {"has_options": not operator.has_options},
    ]
    return _with(graph, operator, replace(operator, **dice.choices(changes, [4, 4, 2, 1, 1])[0]))


def _change_lists(graph, dice):
    field = dice.choice(["inputs", "outputs", "operators"])
    new = dice.choice(graph.operators) if field == "operators" else dice.randrange(len(graph.tensors))
    return replace(graph, **{field: _edited(getattr(graph, field), dice, new)})


def _with(graph, old, new):
    return replace(graph, operators=tuple(new if each is old else each for each in graph.operators))


_GRAPH_CHANGES = [_change_tensor, _change_all_alike, _change_option, _change_operator, _change_lists]
_loaded = functools.lru_cache(maxsize=2048)(micro_rt.load)


def change_graph(data, dice):
    """A well-formed file in which shapes, types, options, quantization or wiring are wrong."""
    model = _loaded(data)
    while True:
        graphs = list(model.subgraphs)
        with contextlib.suppress(IndexError, KeyError, TypeError, struct.error):  # nothing to choose, or not writable
            for change in dice.choices(_GRAPH_CHANGES, [3, 3, 2, 2, 1], k=dice.choice([1, 1, 2, 3])):
                at = dice.randrange(len(graphs))
                graphs[at] = change(graphs[at], dice)
            return serialize(replace(model, subgraphs=tuple(graphs)))


def change_json(value, dice):
    """One value somewhere in a tree of plain data is replaced or removed."""
    if not (isinstance(value, dict | list) and value) or dice.random() < 0.1:
        texts = ["", "..", "../model.tflite", "manifest.json", "vectors.npz", "tflm@", "\0", "\ud800", "a" * 5000]
        return dice.choice([integer(dice), dice.choice(REALS), dice.choice(texts), None, True, [], {}, [value], 10**30])
    copy, key = value.copy(), dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = change_json(value[key], dice)
    if dice.random() < 0.15:
        del copy[key]
    return copy
