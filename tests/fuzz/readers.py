"""The readers under test. For each: how to make a damaged case, and how to put it through micro-rt.

A case is bytes and nothing else: its checksum picks the target and the options, so a saved case repeats itself.
An attempt returns how far the case got. Whatever it raises is a fault.
"""

import contextlib
import functools
import hashlib
import io
import json
import random
import shutil
import warnings
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import micro_rt
from micro_rt import HazardWarning, MicroRtError, Status, limits
from micro_rt.bundles.bundle import read_bundle
from micro_rt.cli import main
from micro_rt.cli.exit_codes import ExitCode
from micro_rt.errors import FileWarning
from micro_rt.readers.dumps import NOTATIONS, parse_dump
from micro_rt.targets.names import RUNTIME_PACKAGES, target_names
from tests.fuzz import mutators
from tests.support.bits import assert_same_bits
from tests.support.hazard_examples import EXAMPLES
from tests.support.paths import GOLDEN

BUNDLE = Path(__file__).parents[1] / "bundles" / "bundle_format_1"
BUNDLE_FILES = ("manifest.json", "vectors.npz", "model.tflite")
TARGETS = [[name for name in target_names() if name.startswith(runtime)] for runtime in RUNTIME_PACKAGES]
LARGEST_SEED = 4096
NOISE = np.random.default_rng(0).integers(0, 256, 4096, np.uint8)


@dataclass(frozen=True)
class Reader:
    damaged: Callable[[random.Random], bytes]
    read: Callable[[bytes, random.Random, Path], str]

    def attempt(self, case, folder):
        """``folder`` is scratch space."""
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", HazardWarning)
            warnings.simplefilter("ignore", FileWarning)
            return self.read(case, random.Random(zlib.crc32(case)), folder)


def shrunken_limits(factor):
    """Environment variables under which the slowest case that is let in takes that much less time."""
    shrunk = (limits.ELEMENTS, limits.GRAPH_BYTES, limits.WORK, limits.LOOP_STEPS, limits.SELFTEST_BYTES)
    return {limit.variable: str(limit.default // factor) for limit in shrunk}


@functools.cache
def model_seeds():
    """The small recorded models and the example of every hazard, as far as they load."""
    files = [path.read_bytes() for path in sorted(GOLDEN.glob("*/*")) if path.suffix in (".tflite", ".circle")]
    for example in EXAMPLES.values():
        with contextlib.suppress(micro_rt.ModelError):  # some exceed the shrunken limits
            files.append(example.build().source)
    return [data for data in dict.fromkeys(files) if len(data) <= LARGEST_SEED and _loads(data)]


def _small_one(seeds, dice):
    """The smallest of a few: any seed has a chance, and the average case is cheap."""
    return min(dice.choices(seeds, k=dice.choice([1, 3, 9])), key=len)


def _loads(data):
    with contextlib.suppress(MicroRtError):
        return micro_rt.load(data)
    return None


@functools.cache
def generated_seeds():
    """Those that begin with an operator for which code can be generated."""
    names = ("CONV_2D", "CONNECTED", "POOL_2D", "ADD", "SUB", "MUL", "QUANTIZE")
    return [data for data in model_seeds() if _loads(data).main.operators[0].name.endswith(names)]


def damaged_model(dice, seeds=model_seeds, weights=(5, 3, 2)):
    mutate = dice.choices([mutators.flip_bytes, mutators.change_numbers, mutators.change_graph], weights)[0]
    return mutate(_small_one(seeds(), dice), dice)


def _vectors(tensor, count, dice):
    """Any bits, or numbers small enough to be indexes and loop counts."""
    shape = (count, *tensor.shape)
    if tensor.dtype.kind in "iuf" and dice.random() < 0.5:
        return np.resize(NOISE.view(tensor.dtype), shape)
    return np.resize(NOISE % 3, shape).astype(tensor.dtype)


def _target(dice):
    return dice.choice(dice.choice(TARGETS))


def run_model(case, dice, folder, engine="reference"):
    if (model := _loads(case)) is None:
        return "refused"
    try:
        if engine == "reference" and dice.random() < 0.1:
            return _interpret(model, _target(dice))
        count = dice.choice([1, 1, 1, 2]) if model.inputs else 1
        inputs, target = [_vectors(each, count, dice) for each in model.inputs], _target(dice)
        outputs = micro_rt.run(model, inputs, target, engine)
    except MicroRtError:
        return "loaded"
    assert [(each.dtype, each.shape) for each in outputs] == [(t.dtype, (count, *t.shape)) for t in model.outputs]
    if engine == "jit":
        assert_same_bits(outputs, micro_rt.run(model, inputs, target, "reference"))
    return "run"


def _interpret(model, target):
    interpreter = micro_rt.Interpreter(target)
    steps = (lambda: interpreter.import_model(model), interpreter.allocate_inputs, interpreter.run)
    if any(step() is not Status.OK for step in steps):
        return "loaded"
    for position, tensor in enumerate(model.outputs):
        assert interpreter.output_data(position).shape == tensor.shape
    return "run"


def _command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as err:
        code = main([str(each) for each in arguments])
    assert code <= ExitCode.NOT_MODELLED, err.getvalue()
    assert "out of memory" not in err.getvalue()
    return code


def run_command(case, dice, folder):
    if (model := _loads(case)) is None:
        return "refused"
    path, bundle, options = folder / "model.tflite", folder / "golden", dice.choice([[], ["--json"]])
    path.write_bytes(case)
    shutil.rmtree(bundle, ignore_errors=True)
    own_options = {
        "inspect": dice.choice([[], ["--report", folder / "report.html"]]),
        "run": [],
        "golden": ["-o", bundle, "--count", 3, *dice.choice([[], ["--layers"]])],
        "cut": ["-o", bundle, "--count", 2, "--layer", 0],
        "explain": ["--layer", 0],
        "diff": ["--target", _target(dice), "--count", 4],
    }
    name = dice.choice(list(own_options))
    if name == "run":
        for position, tensor in enumerate(model.inputs):
            (folder / f"{position}.bin").write_bytes(_vectors(tensor, 1, dice).tobytes())
            options += ["--input", folder / f"{position}.bin"]
    code = _command(name, path, "--target", _target(dice), *options, *own_options[name])
    if name in ("golden", "cut") and code == ExitCode.OK:
        assert _command("check", bundle) == ExitCode.OK
    return "run" if code <= ExitCode.MISMATCH else "loaded"


@functools.cache
def source_seeds():
    data = min(model_seeds(), key=len)
    hexadecimal, words = ", ".join(map(hex, data)), ", ".join(f"{word}UL" for word in np.frombuffer(data, "<u4"))
    escaped = "".join(f"\\{byte:o}" for byte in data)
    sources = [
        f"unsigned char m[] = {{\n  {hexadecimal}\n}};\nunsigned int m_len = {len(data)};\n",
        f'#define N {len(data) // 4}\n#if 0\nint a[] = {{1}};\n#endif\nuint32_t m[N] A("b") = {{ /* , */ {words} }};',
        f"// m\r\nalignas(16) std::array<std::uint8_t, {len(data)}> m{{{{{str(list(data))[1:-1]}}}}};\r\n",
        f"float f[2][1] = {{{{1.5f}}, {{-0x1p3}}}}; char c[] = {{'a'}}; const char m[] = \"{escaped}\";",
    ]
    return [source.encode() for source in sources]


def damaged_source(dice):
    return mutators.edit_text(dice.choice(source_seeds()), dice)


@functools.cache
def dump_seeds():
    arrays = json.loads((GOLDEN / "tool_dumps.json").read_text(encoding="utf-8"))["arrays"]
    samples = [path.read_bytes() for path in sorted((GOLDEN / "dumps").iterdir())]
    return samples, [text.encode() for array in arrays for text in array["dumps"].values() if len(text) < 400]


def damaged_dump(dice):
    return mutators.edit_text(_small_one(dice.choice(dump_seeds()), dice), dice)


def read_dump(case, dice, folder):
    dtype = dice.choice(["int8", "int8", "int8", "uint8", "int16", "int32", "int64", "bool", "float16", "float32"])
    count = dice.choice([None, None, None, None, 12, 12, 8, 3, 1])
    scale, zero_point = dice.choice([(None, None), (1 / 256, -128), (1 / 256, -128), (1e-38, 2**40)])
    options = {"label": ["out", "("], "occurrence": [0, -1, 9], "offset": [0, 1, 2**40], "notation": [*NOTATIONS]}
    chosen = {name: dice.choice(values) for name, values in options.items() if dice.random() < 0.1}
    try:
        dump = parse_dump(case, dtype, count, scale, zero_point, **chosen)
    except MicroRtError:
        return "refused"
    assert (dump.values.dtype, dump.values.shape) == (dtype, (count or dump.values.size,))
    assert dump.differs_from(np.zeros_like(dump.values)).shape == dump.values.shape
    return "loaded"


@functools.cache
def bundle_seed():
    return {path.name: path.read_bytes() for path in BUNDLE.iterdir()}


def damaged_bundle(dice):
    """The first byte says which file the rest replaces."""
    which = dice.randrange(len(BUNDLE_FILES))
    data = bundle_seed()[BUNDLE_FILES[which]]
    by_structure = [
        lambda: json.dumps(mutators.change_json(json.loads(data), dice)).encode(),
        lambda: mutators.edit_text(data, dice),
        lambda: mutators.change_graph(data, dice),
    ]
    return bytes([which]) + (by_structure[which]() if dice.random() < 0.6 else mutators.flip_bytes(data, dice))


def open_bundle(case, dice, folder):
    """The checksums are made to hold, or they would stop nearly every case."""
    name, files = BUNDLE_FILES[sum(case[:1]) % len(BUNDLE_FILES)], dict(bundle_seed())
    old, new = (hashlib.sha256(data).hexdigest().encode() for data in (files[name], case[1:]))
    files |= {"manifest.json": files["manifest.json"].replace(old, new)} | {name: case[1:]}
    for each, data in files.items():
        (folder / each).write_bytes(data)
    try:
        read_bundle(folder)
    except MicroRtError:
        return "refused"
    return "run" if _command("check", folder, *dice.choice([[], ["--json"]])) <= ExitCode.MISMATCH else "loaded"


READERS = {
    "model": Reader(damaged_model, run_model),
    "jit": Reader(
        functools.partial(damaged_model, seeds=generated_seeds, weights=(1, 2, 2)),
        functools.partial(run_model, engine="jit"),
    ),
    "commands": Reader(functools.partial(damaged_model, weights=(1, 2, 2)), run_command),
    "c-array": Reader(damaged_source, run_model),
    "dump": Reader(damaged_dump, read_dump),
    "bundle": Reader(damaged_bundle, open_bundle),
}
