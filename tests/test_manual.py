"""The examples of the README and of docs/, executed.

A page's ``python`` blocks run in order in one namespace. In a ``console`` block each ``$`` line runs, and the lines
below it must appear in its output in that order; ``...`` stands for anything.
"""

import contextlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from micro_rt.cli import main
from tests.support.paths import ROOT

BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TOOLS = ("cc", "gcc", "xxd", "arm-none-eabi-gcc", "qemu-system-arm")


def run_line(command, scripts):
    """The exit code and all that is printed. A plain ``micro-rt`` line runs in this process, which spares its start."""
    if command.startswith("micro-rt ") and not re.search(r"[|<>&;*$`]", command):
        with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.redirect_stderr(printed):
            return main(shlex.split(command)[1:]), printed.getvalue()
    environment = os.environ | {"PATH": os.pathsep.join([str(scripts), os.environ["PATH"]]), "COLUMNS": "120"}
    done = subprocess.run(
        command, shell=True, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    )
    return done.returncode, done.stdout


def run_console(block, scripts):
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, *shown = entry.splitlines()
        if (tool := command.split()[0]) in TOOLS and not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
        if " validate " in command:
            pytest.importorskip("tflite_micro")
        code, printed = run_line(command, scripts)
        assert code == 0 or shown, f"$ {command}\n{printed}"
        assert "Traceback" not in printed, f"$ {command}\n{printed}"
        rest = " ".join(printed.split())
        for piece in (" ".join(each.split()) for line in shown for each in line.split("...")):
            assert piece in rest, f"{piece!r} is missing from\n$ {command}\n{printed}"
            rest = rest.partition(piece)[2] if piece else rest


@pytest.fixture
def scripts(tmp_path_factory):
    """``python``, ``pytest`` and ``micro-rt`` as this interpreter has them."""
    if os.name != "posix":
        pytest.skip("the examples are written for a POSIX shell")
    folder = tmp_path_factory.mktemp("bin")
    for name, module in (("python", ""), ("pytest", "-m pytest -p pytest_micro_rt"), ("micro-rt", "-m micro_rt")):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {module} "$@"\n', encoding="utf-8")
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if BLOCK.search(text)], ids=lambda page: page.name
)
def test_examples_run_as_shown(page, scripts, tmp_path, monkeypatch):
    (tmp_path / "golden").symlink_to(ROOT / "golden")
    shutil.copytree(ROOT / "kernels" / "examples", tmp_path / "kernels" / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, block in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        else:
            run_console(block, scripts)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", PAGES[page])):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    assert [page.name for page in list(PAGES)[1:] if f"docs/{page.name}" not in PAGES[ROOT / "README.md"]] == []


def test_the_architecture_names_only_files_that_exist():
    paths = re.findall(r"`([\w.]+/[\w./]*)`", PAGES[ROOT / "docs" / "architecture.md"])
    assert [
        path for path in paths if not any((ROOT / top / path).exists() for top in ("", "micro_rt", "kernels"))
    ] == []
