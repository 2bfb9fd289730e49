"""A CPU and a runtime are each declared in one place, and nothing knows them by name."""

import importlib
import pkgutil
import subprocess
import sys
import types
from dataclasses import replace

import numpy as np
import pytest

import micro_rt
from micro_kernels import CPUS
from micro_kernels.primitives.requantize import SINGLE_ROUNDING
from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.runtime.api import program_for
from micro_rt.runtime.memory import plan_memory
from micro_rt.targets.declaration import Option
from micro_rt.targets.names import RUNTIME_PACKAGES, all_runtimes, parse_target, target_names
from micro_rt.targets.tflm import TFLM
from tests.support.commands import cli, saved
from tests.support.hazard_examples import EXAMPLES
from tests.support.paths import GOLDEN

TABLES = {
    "tflm": ["OPERATORS"],
    "onert_micro": ["OPERATORS"],
    "cmsis_nn": ["LIBRARY", "HELIUM"],
    "desktop": ["LITERT", "TFLITE_2_14"],
}


@pytest.fixture
def declare_cpu(monkeypatch):
    def declare(cpu):
        for runtime in all_runtimes():
            if "cortex-m4" in runtime.cpus:
                monkeypatch.setitem(runtime.cpus, cpu.name, cpu)

    return declare


@pytest.fixture
def declare_runtime(monkeypatch):
    def declare(runtime):
        """The package, and its line."""
        monkeypatch.setitem(sys.modules, "new_runtime", types.SimpleNamespace(RUNTIMES=(runtime,)))
        monkeypatch.setitem(RUNTIME_PACKAGES, runtime.name, "new_runtime")

    return declare


@pytest.fixture(scope="module")
def hazard_examples():
    return [example.build() for example in EXAMPLES.values()]


def verdicts(model, target):
    program = program_for(model, target)
    failures = [(type(each.cause), str(each.cause)) for each in program.failures]
    return [each.hazard.id for each in program.findings], failures, plan_memory(program).activations_bytes


@pytest.mark.parametrize(
    ("runtime", "cpu"), [("cmsis-nn", "cortex-m55"), ("cmsis-nn", "cortex-m4"), ("onert-micro", "host")]
)
def test_a_cpu_under_another_name_keeps_its_hazards_and_its_memory(runtime, cpu, hazard_examples, declare_cpu):
    declare_cpu(replace(CPUS[cpu], name="twin"))
    for model in hazard_examples:
        assert verdicts(model, f"{runtime}@twin") == verdicts(model, f"{runtime}@{cpu}")


def test_a_new_cpu_mixes_the_properties_of_others(declare_cpu):
    """As RISC-V does, it saturates its casts like Arm and masks its shifts like x86."""
    declare_cpu(replace(CPUS["cortex-m4"], name="mixed", masks_shifts=True, vector_extension=None))
    cast = build(layer("CAST", [tensor("float32", (2,))], tensor("int32", (2,))))
    assert micro_rt.run(cast, [np.float32([[3e9, -7.9]])], "tflm@mixed")[0].tolist() == [[2**31 - 1, -7]]

    row = [tensor("int8", (1, 600), scale, zero_point) for scale, zero_point in ((0.1, 0), (1 / 256, -128))]
    softmax, x = build(layer("SOFTMAX", row[:1], row[1], beta=1.0)), np.zeros((1, 1, 600), np.int8)
    with pytest.warns(micro_rt.HazardWarning):
        mixed, x86, arm = (micro_rt.run(softmax, [x], f"cmsis-nn@{cpu}")[0] for cpu in ("mixed", "host", "cortex-m4"))
    assert mixed.tolist() == x86.tolist() != arm.tolist()

    assert {"tflm@mixed+no-fma", "onert-micro@mixed"} <= set(target_names())
    assert "litert-ref@mixed" not in target_names()
    assert not parse_target("cmsis-nn@mixed").verified


def test_a_new_runtime_runs_and_has_options_and_glue(declare_runtime, tmp_path):
    """It is TFLM on two CPUs, without ABS unless an option brings that back."""
    declare_runtime(
        replace(
            TFLM,
            name="slim",
            upstream="slim 1.0",
            cpus={name: CPUS[name] for name in ("cortex-m3", "cortex-m4")},
            operators={name: entry for name, entry in TFLM.operators.items() if name != "ABS"},
            options=(Option("full", "all operators", lambda runtime: replace(runtime, operators=TFLM.operators)),),
        )
    )
    model, x = build(layer("ABS", [tensor("float32", (2,))], tensor("float32", (2,)))), np.float32([[-1.5, 2]])
    with pytest.raises(micro_rt.StatusError, match="slim refuses layer 0"):
        micro_rt.run(model, [x], "slim")
    assert micro_rt.run(model, [x], "slim@cortex-m4+full")[0].tolist() == [[1.5, 2]]
    assert parse_target("slim@cortex-m3") is parse_target("slim")

    listed = cli("targets", "--json").json
    assert {"name": "slim", "upstream": "slim 1.0", "cpus": ["cortex-m3", "cortex-m4"]} in listed["runtimes"]
    assert {"name": "full", "meaning": "all operators", "runtimes": ["slim"]} in listed["options"]
    assert {"name": "slim", "verified": False} in listed["targets"]

    cli("golden", saved(model, tmp_path), "--target", "slim+full", "--count", 2, "--glue", "-o", tmp_path / "golden")
    assert "AddAbs" in (tmp_path / "golden" / "golden_glue.cc").read_text()
    assert "slim 1.0" in (tmp_path / "golden" / "golden.h").read_text()


def test_inherited_options_follow_the_table_of_the_new_runtime(declare_runtime):
    declare_runtime(replace(TFLM, name="other", operators={"VendorAdd": TFLM.operators["ADD"]}))
    entries = parse_target("other+float32-scales+single-rounding").runtime.operators
    assert {name: entry.rounding for name, entry in entries.items()} == {"VendorAdd": SINGLE_ROUNDING}


@pytest.mark.parametrize("runtime", all_runtimes(), ids=lambda runtime: runtime.name)
def test_every_entry_rejects_an_unknown_setting_at_once(runtime):
    for entry in runtime.operators.values():
        with pytest.raises(TypeError, match="unexpected keyword argument 'precission'"):
            entry.tuned(precission=np.float32)


def test_a_bug_in_a_table_is_not_reported_as_not_modelled(declare_runtime):
    broken = replace(TFLM.operators["ADD"], configure=lambda: None)
    declare_runtime(replace(TFLM, name="broken", operators={"ADD": broken}))
    model = build(layer("ADD", [tensor("float32", (1,)), constant("float32", [1])], tensor("float32", (1,))))
    with pytest.raises(TypeError, match="takes 0 positional arguments"):
        program_for(model, "broken")


@pytest.mark.parametrize(("runtime", "table"), [(runtime, table) for runtime in TABLES for table in TABLES[runtime]])
def test_no_family_is_left_out_of_its_runtime_and_no_entry_stands_twice(runtime, table):
    package = importlib.import_module(f"micro_rt.targets.{runtime}")
    modules = (
        importlib.import_module(f"{package.__name__}.{each.name}") for each in pkgutil.iter_modules(package.__path__)
    )
    entries = [entry for module in modules for entry in getattr(module, table, {}).items()]
    assert list(getattr(package, f"_{table}").items()) == entries


def test_a_run_imports_no_other_runtime_and_no_slow_library():
    model, samples = (GOLDEN / "models" / name for name in ("digits_int8.tflite", "digits_samples.npy"))
    script = "import sys, micro_rt.cli; micro_rt.cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "run", model, "--input", samples, "--target", "cmsis-nn@cortex-m4"]
    imported = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert imported & set(RUNTIME_PACKAGES.values()) == {"micro_rt.targets.cmsis_nn", "micro_rt.targets.tflm"}
    assert not imported & {"llvmlite", "jinja2", "rich", "PIL", "ml_dtypes"}
