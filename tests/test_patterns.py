"""Python before 3.11.5, such as Debian 12's, matches a possessive group wrongly: it can lose characters."""

import re

from tests.support.paths import ROOT

GROUP_WITHOUT_BACKTRACKING = re.compile(r"(?<!\\)\)(?:[*+?]|\{+\d*,?\d*\}+)\+|\(\?>")


def test_no_pattern_has_a_possessive_or_atomic_group():
    sources = [*(ROOT / "micro_rt").rglob("*.py"), *(ROOT / "kernels" / "micro_kernels").rglob("*.py")]
    lines = (line for path in sources for line in path.read_text(encoding="utf-8").splitlines())
    assert [line for line in lines if GROUP_WITHOUT_BACKTRACKING.search(line)] == []
