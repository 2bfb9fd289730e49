"""The lazy tables hide no entry, and spare a common model the other families."""

import importlib
import pkgutil
import subprocess
import sys

import pytest

from micro_rt.targets.families import gather
from tests.support.paths import GOLDEN

TABLES = {
    "tflm": ["OPERATORS"],
    "onert_micro": ["OPERATORS"],
    "cmsis_nn": ["REFERENCE", "LIBRARY", "HELIUM"],
    "desktop": ["LITERT", "TFLITE_2_14"],
}


@pytest.mark.parametrize(("runtime", "table"), [(runtime, table) for runtime in TABLES for table in TABLES[runtime]])
def test_every_entry_is_found_and_stands_once(runtime, table):
    package = importlib.import_module(f"micro_rt.targets.{runtime}")
    modules = (
        importlib.import_module(f"{package.__name__}.{each.name}") for each in pkgutil.iter_modules(package.__path__)
    )
    entries = [entry for module in modules for entry in getattr(module, table, {}).items()]
    assert list(gather(package.__name__, table).items()) == entries


def test_a_small_run_imports_little():
    model, samples = (GOLDEN / "models" / name for name in ("digits_int8.tflite", "digits_samples.npy"))
    script = "import sys, micro_rt.cli; micro_rt.cli.main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "run", model, "--input", samples, "--target", "cmsis-nn@cortex-m4"]
    imported = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "micro_rt.targets.cmsis_nn.weighted" in imported
    assert not imported & {f"micro_rt.operators.{family}" for family in ("gathering", "recurrent", "slicing")}
    assert not imported & {"llvmlite", "jinja2", "rich", "PIL", "ml_dtypes"}
