"""``--report``: what each command's page says, how it is written, and how a browser takes it."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
import zlib

import numpy as np
import pytest

from micro_rt.model.builder import build, constant, layer, tensor
from micro_rt.reports.charts.bars import BarChart
from micro_rt.reports.charts.heat_map import HeatMap
from micro_rt.reports.charts.memory_chart import MemoryChart
from tests.support.commands import cli, contents, saved
from tests.support.pages import having, read_page, section, text_of, tooltips
from tests.support.paths import MODELS

MARKUP = '</title></svg><script>document.title="ran"</script><img src=x.png>&lt;ü'
FILE_NAME = "a&lt;b'.tflite"
INPUT = np.int8([1, 3, 5, -1, -3, -5, 2, 100]).reshape(1, 8, 1)
"""A quarter of each: TFLM rounds twice and takes 1 and 5 up to 1 and 2, where LiteRT rounds once, to 0 and 1."""
ON_TFLM, ON_LITERT = [1, 1, 2, 0, -1, -1, 1, 25], [0, 1, 1, 0, -1, -1, 1, 25]


def quartering():
    x, h = tensor("int8", (8, 1), 1, name=MARKUP), tensor("int8", (8, 1), 4, name=MARKUP)
    y = tensor("int8", (8,), 4, name=MARKUP)
    dense = layer("FULLY_CONNECTED", [x, constant("int8", [[1]], 1), constant("int32", [0], 1)], h)
    return build(dense, layer("RESHAPE", [h, constant("int32", [8])], y))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model whose tensors are named in markup, its bundle, and a page of each kind."""
    folder = tmp_path_factory.mktemp("pages")
    model, bundle = saved(quartering(), folder, FILE_NAME), folder / "bundle"
    np.save(folder / "x.npy", INPUT)
    given = ["--input", folder / "x.npy", "--count", 1]
    cli("golden", model, "-o", bundle, *given, "--layers")
    (folder / "right.log").write_text(f"output: {ON_TFLM}\n", encoding="utf-8")
    (folder / "wrong.log").write_text(f"<script>boot</script>\noutput: {ON_LITERT}\n", encoding="utf-8")
    (folder / "noise.log").write_text("output: 9 -77 41 3 -120 66 18 -5\n", encoding="utf-8")
    seen = {"input 0": INPUT, "layer 0": np.int8(ON_LITERT), "layer 1": np.int8(ON_LITERT)}
    lines = (f"{place} crc32 0x{zlib.crc32(values.tobytes()):08x}\n" for place, values in seen.items())
    (folder / "checksums.log").write_text("".join(lines), encoding="utf-8")
    (folder / "layer.log").write_text(f"{ON_LITERT}\n", encoding="utf-8")
    commands = {
        "layers": (
            1,
            ["check", bundle, "--dump", folder / "layer.log", folder / "layer.log", "--layer", 0, "--layer", 1],
        ),
        "inspect": (0, ["inspect", model]),
        "diff": (1, ["diff", model, "--target", "tflm", "--target", "litert-ref", *given]),
        "replay": (1, ["check", bundle, "--target", "litert-ref"]),
        **{
            name: (int(name != "right"), ["check", bundle, "--dump", folder / f"{name}.log", "--vector", 0])
            for name in ("right", "wrong", "noise", "checksums")
        },
    }
    for name, (code, words) in commands.items():
        outcome = cli(*words, "--report", folder / f"{name}.html", expect=code)
        (folder / f"{name}.txt").write_text(outcome.out, encoding="utf-8")
    return folder


def verdict(page):
    return text_of(page.find(".//h1"))


def notices(page):
    return [text_of(each.find("h2")) for each in page.iter("article") if each.get("class") != "listing"]


def rows(page, title):
    return [text_of(row).replace("\N{EN DASH}", "-") for row in having(section(page, title), "row")[1:]]


@pytest.mark.parametrize("name", ["inspect", "diff", "replay", "right", "wrong", "noise", "checksums", "layers"])
def test_the_page_says_all_that_the_terminal_does_but_for_paths(folder, name):
    page = text_of(read_page(folder / f"{name}.html")).lower()
    lines = [line for line in (folder / f"{name}.txt").read_text("utf-8").splitlines() if str(folder) not in line]
    assert len(lines) > 2
    for line in lines:
        labels_aside = re.sub(r"^(target|match|mismatch): ", "", " ".join(line.lower().split()))
        assert re.sub(r"[`()]", "", labels_aside) in re.sub(r"[`()]", "", page)
    assert str(folder).lower() not in page


def test_the_chart_and_the_terminal_agree_on_a_layer_that_only_inherits(folder):
    inherits = "differs, but only as its inputs do"
    printed = [line for line in (folder / "layers.txt").read_text("utf-8").splitlines() if line.startswith("  layer")]
    for first, second in (printed, rows(read_page(folder / "layers.html"), "Error per layer")):
        assert "DIFFERS" in first
        assert inherits in second


def test_no_chart_is_built_without_a_page(folder, monkeypatch):
    for chart in (BarChart, HeatMap, MemoryChart):
        monkeypatch.setattr(chart, "__init__", None)
    cli("inspect", folder / FILE_NAME)
    cli("check", folder / "bundle", "--target", "litert-ref", expect=1)
    cli("check", folder / "bundle", "--dump", folder / "checksums.log", expect=1)


def test_inspect_gives_the_verdict_the_target_and_says_that_its_vectors_are_seeded(tmp_path):
    model, path = MODELS / "digits_per_channel_int8.tflite", tmp_path / "page.html"
    record = cli("inspect", model, "--target", "onert-micro@cortex-m55", "--json", "--report", path).json
    page = read_page(path)
    assert verdict(page) == "Runs, with 2 hazards"
    assert "onert-micro@cortex-m55 derived from source" in text_of(page.find(".//header"))
    assert "[Q2] layer 4 (FULLY_CONNECTED)" in text_of(page.find(".//article[@class='warn']"))
    assert "seeded" in text_of(section(page, "Saturation per layer"))
    assert f"{record['memory']['activations_bytes']:,}" in map(text_of, having(page, "peak"))


def test_saturation_is_of_the_users_vectors_alone(folder, tmp_path):
    cli("golden", folder / FILE_NAME, "-o", tmp_path / "bundle", "--input", folder / "x.npy", "--count", 3)
    cli("check", tmp_path / "bundle", "--report", tmp_path / "page.html")
    page = read_page(tmp_path / "page.html")
    assert verdict(page) == "Match"
    assert "on 1 vector. The inputs are your own." in text_of(section(page, "Saturation per layer"))


def test_a_refused_model_has_a_page_too(tmp_path):
    path = tmp_path / "page.html"
    cli("inspect", MODELS / "streaming_int8.tflite", "--target", "onert-micro", "--report", path, expect=3)
    page = read_page(path)
    assert verdict(page) == "Refused"
    assert "refuses layer 0 (CALL_ONCE) with UNSUPPORTED_OP" in text_of(page.find(".//header"))
    assert [text_of(each.find("h2")) for each in page.iter("section")] == ["Memory over time", "Work per layer"]


def test_diff_sets_a_layers_own_error_beside_what_it_inherits(folder):
    page = read_page(folder / "diff.html")
    error = "2 of 8 elements differ; the largest step is 1 25.0% ±1"
    assert rows(page, "Error per layer") == [
        f"0 FULLY_CONNECTED first int8[8,1] {error} - {error}",
        f"1 RESHAPE int8[8] - {error} {error}",
    ]
    assert [each.get("width") for each in having(page, "above")[0]][-1] == "50%"
    assert "A full bar is 50%." in text_of(section(page, "Error per layer"))


def test_diff_does_not_call_a_search_a_proof(folder, tmp_path):
    def page_of(model, first, second):
        cli("diff", model, "--target", first, "--target", second, "--count", 4, "--report", tmp_path / "page.html")
        return read_page(tmp_path / "page.html")

    searched = page_of(MODELS / "digits_float32.tflite", "tflm@cortex-m3", "tflm@cortex-m0plus")
    assert verdict(searched) == "No difference found"
    assert "no proof" in text_of(searched)
    assert verdict(page_of(folder / FILE_NAME, "tflm", "cmsis-nn")) == "Proved the same"


@pytest.mark.parametrize("name", ["diff", "replay", "wrong"])
def test_the_elements_that_differ_are_mapped(folder, name):
    page = read_page(folder / f"{name}.html")
    assert verdict(page) == "Mismatch"
    cells = tooltips(having(page, "cells")[-1])
    assert cells == ["vector 0, index [0]: 0 for 1 (-1)", "vector 0, index [2]: 1 for 2 (-1)"]


def test_check_names_a_cause_only_if_there_is_one(folder):
    right, wrong, noise = (read_page(folder / f"{name}.html") for name in ("right", "wrong", "noise"))
    assert (verdict(right), notices(right), having(right, "cells")) == ("Match", [], [])
    assert "litert-ref" in text_of(having(wrong, "cause")[0])
    assert [title.partition(":")[0] for title in notices(noise)] == ["No cause found", "Next"]


def test_checksums_show_the_first_layer_that_differs(folder):
    shown = [row.split() for row in rows(read_page(folder / "checksums.html"), "Error per layer")]
    assert [(row[0], "first" in row, row[-1]) for row in shown] == [
        ("input", False, "equal"), ("0", True, "DIFFERS"), ("1", False, "DIFFERS"),
    ]  # fmt: skip


def test_validate_shows_the_real_runtimes_error_per_layer(folder, tmp_path):
    pytest.importorskip("tflite_micro")
    words = ["--oracle", "tflm", "--target", "litert-ref", "--input", folder / "x.npy", "--count", 1]
    cli("validate", folder / FILE_NAME, *words, "--report", tmp_path / "page.html", expect=1)
    page = read_page(tmp_path / "page.html")
    assert rows(page, "Error per layer")[0].startswith("0 FULLY_CONNECTED first int8[8,1] 2 of 8 elements differ")
    assert "vector 0, index [2, 0]: 2 for 1 (+1)" in tooltips(section(page, "Where layer 0 (FULLY_CONNECTED) differs"))


def test_another_process_writes_the_same_bytes_and_imports_the_pages_only_for_the_flag(folder, tmp_path):
    script = (
        "import sys; from micro_rt.cli import main; from micro_rt.cli.commands import check, diff, validate;"
        "main(sys.argv[1:-2]); assert not {'jinja2', 'micro_rt.reports.page'} & set(sys.modules); sys.exit(main())"
    )
    words = ["inspect", folder / FILE_NAME, "--report", tmp_path / "again.html"]
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    subprocess.run([sys.executable, "-c", script, *words], env=environment, capture_output=True, check=True)
    assert (tmp_path / "again.html").read_bytes() == (folder / "inspect.html").read_bytes()


@pytest.mark.parametrize("command", [["inspect"], ["check"], ["diff"], ["validate", "--oracle", "tflm"]])
@pytest.mark.parametrize(
    ("name", "message"),
    [("absent/page.html", "cannot write"), ("folder.html", "it is a folder"), ("uart.log", "must end in .html")],
)
def test_a_bad_path_is_refused_before_the_model_is_even_read(command, name, message, tmp_path):
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "uart.log").write_bytes(b"precious")
    before = contents(tmp_path)
    assert message in cli(*command, tmp_path / "no model", "--report", tmp_path / name, expect=2).err
    assert contents(tmp_path) == before


def test_a_failed_write_leaves_the_old_page(folder, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "page.html").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    outcome = cli("inspect", folder / FILE_NAME, "--json", "--report", tmp_path / "page.html", expect=2)
    assert "No space left" in outcome.json["error"]["message"]
    assert contents(tmp_path) == {"page.html": b"old"}


def test_no_page_refers_to_anything(folder):
    for path in folder.glob("*.html"):
        page = read_page(path)
        assert not {name for each in page.iter() for name in each.attrib} & {"src", "href", "xlink:href", "style"}
        assert not any(word in page.find(".//style").text for word in ("url(", "@import"))
        assert page.find(".//meta[@http-equiv]").get("content").startswith("default-src 'none';")


PAINTED = {
    "inspect": ["memory_chart", "bars"],
    "diff": ["bars", "heat_map", "heat_map"],
    "wrong": ["heat_map", "memory_chart"],
}
"""The charts with shapes that have a size and a colour of the style sheet. A quarter never saturates."""
SURVEY = """
onload = () => document.querySelector("pre").textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(
  ({name, contentWindow: view, contentDocument: page}) => ({
    name,
    text: page.body.textContent,
    foreign: page.querySelectorAll("script, img").length,
    fetched: view.performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    painted: [...page.querySelectorAll("section")].filter(section => [...section.querySelectorAll("rect")].some(
      rect => rect.getBoundingClientRect().width > 4 && view.getComputedStyle(rect).fill !== "rgb(0, 0, 0)"
    )).map(section => section.className),
  })));
"""


def test_chromium_draws_every_chart_and_keeps_names_as_text(folder, tmp_path):
    """One launch: each page is in a wide and in a narrow frame, where the page around them can measure it."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    frames = [
        f'<iframe name="{name}" width="{width}" srcdoc="{html.escape((folder / f"{name}.html").read_text("utf-8"))}">'
        for name in PAINTED
        for width in (1000, 360)
    ]
    survey = tmp_path / "survey.html"
    survey.write_text(f"<meta charset=utf-8><pre></pre><script>{SURVEY}</script>{'</iframe>'.join(frames)}", "utf-8")
    flags = [
        "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
        "--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]  # fmt: skip
    done = subprocess.run(
        [browser, *flags, "--dump-dom", survey.as_uri()], capture_output=True, check=True, timeout=120
    )
    dom = done.stdout.decode("utf-8")
    pages = json.loads(html.unescape(dom[dom.index("<pre>") + len("<pre>") : dom.index("</pre>")]))
    assert len(pages) == len(frames)
    for page in pages:
        assert MARKUP in page["text"]
        assert (page["foreign"], page["fetched"], page["overflow"]) == (0, 0, 0), page["name"]
        assert page["painted"] == PAINTED[page["name"]]
    assert FILE_NAME in pages[0]["text"]
