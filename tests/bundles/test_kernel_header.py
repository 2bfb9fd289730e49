"""The C names in ``golden_kernel.h`` come from the params' field names, so renaming a field would break users' C."""

import re
from pathlib import Path

import pytest

from micro_rt.bundles.kernel_header import HEADER, export_kernel_header
from micro_rt.runtime.api import program_for
from tests.support.recordings import RECORDINGS

# For each params class: a recording, a target, and the names that the first release wrote for them.
RELEASED = Path(__file__).with_name("kernel_header_names.txt").read_text(encoding="ascii").splitlines()


@pytest.mark.parametrize("line", RELEASED, ids=lambda line: line.split()[0])
def test_released_names_stay(line):
    recording, target, *names = line.split()
    program = program_for(RECORDINGS[f"operators/{recording}"].model(), target)
    header = export_kernel_header(program, "a layer", "g")[HEADER].decode().lower()
    assert set(names) <= set(re.findall(r"(?:#define|const \w+) g_kernel_(\w+)", header))
