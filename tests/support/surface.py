"""What a program can depend on, as ``{subject: words}``. It reads only public names."""

import dataclasses
import enum
import importlib
import inspect
import re
from pathlib import Path

import numpy as np

import micro_kernels
import micro_rt
from tests.support.commands import cli

COMMANDS = ["targets", "inspect", "run", "golden", "check", "diff", "validate", "explain", "cut", "kernel", "formats"]
STACKS = ["cambricon", "funasr", "graphengine", "nnacl"]
SMALL, DIGITS = "golden/models/one_weight.tflite", "golden/models/digits_per_channel_int8.tflite"
INPUT = "golden/models/one_weight_input.npy"

# In order, each with its exit code: later ones read what earlier ones write.
COMMAND_LINES = {
    "targets": 0,
    f"inspect {DIGITS} --target onert-micro": 0,
    "inspect golden/models/streaming_int8.tflite --target onert-micro": 3,
    f"run {SMALL} --input {INPUT} -o out.npz": 0,
    f"run {SMALL} --input missing.npy": 2,
    f"golden {SMALL} -o bundle --input {INPUT} --count 4 --effort 0.1 --layers --glue --unity": 0,
    "check bundle": 0,
    "check bundle --target litert-ref": 1,
    "check bundle --dump right.txt --vector 0": 0,
    "check bundle --dump wrong.txt --vector 0": 1,
    f"diff {SMALL} --target tflm --target litert-ref --count 4": 1,
    f"explain {SMALL} --input {INPUT} --index 1": 0,
    f"cut {SMALL} --layer 0 -o cut --count 2": 0,
    f"kernel zeros.py FULLY_CONNECTED --model {SMALL} --input {INPUT}": 1,
    f"formats {SMALL} --format int4 --count 2": 0,
    f"run {SMALL} --input {INPUT} --labels labels.txt": 0,
    f"golden {SMALL} -o served --input {INPUT} --count 4 --effort 0 --serve --max-flash 9000": 0,
    f"check {SMALL} --input {INPUT} --dump start.txt --partial": 0,
    f"diff {SMALL} --target tflm --target esp-nn": 0,
}
FILES = {
    "right.txt": "1 1 2 0 -1 -2\n",
    "wrong.txt": "0 1 1 0 -1 -2\n",
    "start.txt": "1 1 2\n",
    "labels.txt": "2\n",
    "zeros.py": "import numpy\ndef kernel(layer, *inputs):\n    return numpy.zeros(layer.outputs[0].shape, 'int8')\n",
}


def parameters(function):
    """Each as ``position:name=default``; one that is keyword-only has no position."""
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        default = each.default if isinstance(each.default, str | int | float | tuple | None) else "..."
        place = "" if each.kind is each.KEYWORD_ONLY else f"{position}:"
        yield place + each.name + ("" if each.default is each.empty else f"={default}".replace(" ", ""))


def attributes(thing):
    fields = [field.name for field in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
    return {name for name in (*dir(thing), *fields) if not name.startswith("_")}


def describe(name, thing):
    if isinstance(thing, enum.EnumType):
        yield name, [f"{member.name}={member.value}" for member in thing]
    elif isinstance(thing, type) and issubclass(thing, Exception):
        yield name, [base.__name__ for base in thing.__mro__]
    elif isinstance(thing, type):
        yield name, attributes(thing)
        if thing is not micro_rt.Layer:  # given to a kernel, and never built by one
            yield f"{name}()", parameters(thing)
        for method in attributes(thing):
            if inspect.isfunction(getattr(thing, method, None)):
                yield f"{name}.{method}()", parameters(getattr(thing, method))
    elif inspect.isfunction(thing):
        yield f"{name}()", parameters(thing)


def python_names():
    for package in (micro_rt, micro_kernels):
        yield package.__name__, package.__all__
        for name in package.__all__:
            yield from describe(f"{package.__name__}.{name}", getattr(package, name))
    for stack in STACKS:
        module = importlib.import_module(f"micro_kernels.stacks.{stack}")
        for name, thing in vars(module).items():
            if not name.startswith("_") and getattr(thing, "__module__", "").startswith(module.__name__):
                yield from describe(f"{stack}.{name}", thing)
    yield "CPUS", micro_kernels.CPUS
    yield "a CPU", attributes(micro_kernels.CPUS["host"])
    yield "a CPU's libm", attributes(micro_kernels.CPUS["host"].libm)


def python_results():
    model, layers = micro_rt.load(SMALL), []

    def zeros(layer, *inputs):
        layers.append(layer)
        return np.zeros(layer.outputs[0].shape, np.int8)

    kernel = micro_rt.compare_kernel(zeros, "FULLY_CONNECTED", model, [np.load(INPUT).reshape(1, 6, 1)])
    storage = micro_rt.compare_format(model, "int4", count=2)
    yield "a model", attributes(model)
    yield "a model's tensor", attributes(model.inputs[0])
    yield "a layer's tensor", attributes(layers[0].inputs[0])
    yield "a kernel report", attributes(kernel)
    yield "a kernel report's layer", attributes(kernel.layers[0])
    yield "a counterexample", attributes(kernel.counterexample)
    yield "a format report", attributes(storage)
    yield "a format report's layer", attributes(storage.layers[0])


def keys(value, path=""):
    """The path of every key. The manual says that those within ``kernel_data`` may change."""
    if isinstance(value, list):
        for each in value:
            yield from keys(each, path)
    elif isinstance(value, dict) and not path.endswith("kernel_data."):
        for key, each in value.items():
            yield path + key
            yield from keys(each, f"{path}{key}.")


def c_names(source):
    return re.findall(r"\b(?:golden|GOLDEN|micro_rt|MICRO_RT)_\w+", re.sub(r"/\*.*?\*/", "", source, flags=re.DOTALL))


def command_line():
    for command in COMMANDS:
        yield f"{command} -h", re.findall(r"(?:^  |, )(--?[a-z][\w-]*)", cli(command, "-h").out, re.MULTILINE)
    for name, text in FILES.items():
        Path(name).write_text(text, encoding="utf-8")
    for line, code in COMMAND_LINES.items():
        yield line.replace("golden/models/", ""), keys(cli(*line.split(), "--json", expect=code).json)
    yield "target names", [target["name"] for target in cli("targets", "--json").json["targets"]]
    yield "micro_rt_kernel.h", c_names(cli("kernel", "--header").out)
    for folder in ("bundle", "cut", "served"):
        yield f"files of {folder}", [path.name for path in Path(folder).iterdir()]
        for header in sorted(Path(folder).glob("*.h")):
            text = header.read_text(encoding="utf-8")
            included = (Path(folder, name).read_text(encoding="utf-8") for name in re.findall(r'#include "(.+)"', text))
            yield header.as_posix(), c_names("".join([*included, text]))


def surface():
    """It writes into the current folder, which must hold ``golden``."""
    parts = (python_names(), python_results(), command_line())
    return {subject: sorted(set(words)) for part in parts for subject, words in part}
