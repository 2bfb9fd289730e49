"""The agent's two ends, over a pipe, a pseudo-terminal and QEMU's serial port."""

import contextlib
import os
import shlex
import signal
import socket
import subprocess
import sys
import threading

import pytest

from micro_kernels.primitives.cpu import CPUS
from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from micro_rt.oracles import agent as agent_module
from micro_rt.oracles import link as link_module
from micro_rt.toolchains.boards import board_for
from micro_rt.toolchains.cross import cross_toolchain
from micro_rt.toolchains.host import run_to_end
from tests.support.c_programs import build_program, compile_c, require_board
from tests.support.commands import cli, saved
from tests.support.served_boards import Served, doubled_sum
from tests.support.stateful_models import running_total

THREE_FUNCTIONS = """
#include "golden.h"
int golden_serve(void);
int golden_invoke(const void *const inputs[], void *const outputs[]) { %s return 0; }
#ifdef __arm__
#include "board.h"
int golden_getc(void) { return board_getc(); }
void golden_putc(int byte) { board_putc(byte); }
#else
#include <stdio.h>
int golden_getc(void) { fflush(stdout); return getchar(); }
void golden_putc(int byte) { putchar(byte); }
#endif
int main(void) { return golden_serve(); }
"""
NEGATE_AND_SWAP = """
    const unsigned char *flags = inputs[0];
    int at;
    for (at = 0; at < 3; ++at) ((unsigned char *)outputs[1])[at] = !flags[at];
    *(uint32_t *)outputs[0] = *(const uint32_t *)inputs[1] ^ 0x80000000;
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    return Served.built(doubled_sum(), tmp_path_factory.mktemp("served"))


@contextlib.contextmanager
def on_terminal(*command):
    """The device of a pseudo-terminal, at whose far end the command runs."""
    pytest.importorskip("serial")
    tty = pytest.importorskip("tty")
    far, near = os.openpty()
    tty.setraw(near)
    with subprocess.Popen(command, stdin=far, stdout=far) as process:
        os.close(far)
        try:
            yield os.ttyname(near)
        finally:
            process.kill()
            os.close(near)


def two_in_two_out(folder):
    """Writes the bundle of a model whose tensors are of odd sizes, and returns the agent's sources."""
    steps = [
        layer("LOGICAL_NOT", [tensor("bool", (3,))], tensor("bool", (3,))),
        layer("NEG", [tensor("float32", ())], tensor("float32", ())),
    ]
    model = link(subgraph(*steps, outputs=[each.outputs[0] for each in reversed(steps)]))
    cli("golden", saved(model, folder), "-o", folder / "bundle", "--serve", "--count", 3, "--effort", 0)
    return folder / "bundle" / "golden_serve.c", f"-I{folder / 'bundle'}"


def test_three_functions_are_all_that_a_firmware_needs(tmp_path):
    build_program(tmp_path, THREE_FUNCTIONS % NEGATE_AND_SWAP, *two_in_two_out(tmp_path))
    report = cli("validate", tmp_path / "bundle", "--board-command", tmp_path / "main.exe", "--json").json
    assert (report["match"], report["exact"], report["checked_vectors"]) == (True, True, list(range(100)))
    assert (report["model_proved"], report["traced_vectors"]) == (False, [])


def test_a_model_without_inputs_is_served(tmp_path):
    model = build(layer("NEG", [constant("float32", [1.0])], tensor("float32", (1,))))
    cli("golden", saved(model, tmp_path), "-o", tmp_path / "bundle", "--serve")
    source = THREE_FUNCTIONS % "(void)inputs; *(float *)outputs[0] = -1;"
    build_program(tmp_path, source, tmp_path / "bundle" / "golden_serve.c", f"-I{tmp_path / 'bundle'}")
    assert "MATCH: the board" in cli("validate", tmp_path / "bundle", "--board-command", tmp_path / "main.exe").out


def test_over_the_serial_port_of_an_emulated_cortex_m4(tmp_path):
    require_board(cpu := CPUS["cortex-m4"])
    (tmp_path / "main.c").write_text(THREE_FUNCTIONS % NEGATE_AND_SWAP, encoding="utf-8")
    cross_toolchain(cpu).build([tmp_path / "main.c", *two_in_two_out(tmp_path)], tmp_path / "main.elf")
    command = shlex.join(map(str, board_for(cpu).command(tmp_path / "main.elf", "stdio")))
    report = cli("validate", tmp_path / "bundle", "--board-command", command, "--count", 12, "--json").json
    assert (report["match"], report["vectors"]) == (True, 12)


@pytest.mark.parametrize(("compiler", "standard"), [("gcc", "c99"), ("g++", "c++11")])
def test_the_agent_calls_nothing_but_the_firmware_and_keeps_to_its_prefix(compiler, standard, tmp_path):
    cli("golden", saved(running_total(), tmp_path), "-o", tmp_path / "b", "--serve", "--prefix", "kws", "--effort", 0)
    flags = "-c", "-Wconversion", "-Wshadow", "-fno-stack-protector", "-fno-pic"
    compile_c(tmp_path / "agent.o", tmp_path / "b" / "golden_serve.c", *flags, compiler=compiler, standard=standard)
    symbols = [line.split()[-2:] for line in run_to_end(["nm", "-g", tmp_path / "agent.o"]).text.splitlines()]
    assert {name for kind, name in symbols if kind == "U"} == {"kws_invoke", "kws_getc", "kws_putc"}
    assert all(name.startswith("kws_") for _, name in symbols)


def test_the_agent_returns_at_the_end_of_its_input_whatever_came(served):
    assert run_to_end([served.program], b"^" + b"A" * 5000 + b"\n^AA\n\xff^AAAA", seconds=20).code == 0


def test_chatter_an_echo_and_translated_line_ends_are_skipped(served):
    report = served.piped("chatter=1 echo=1", "--json").json
    assert report["match"]
    assert report["doubts"] == ["Before this run: The board printed 'last reset: HardFault'. The board has crashed"]


def test_a_noisy_line_changes_no_value(served):
    report = served.piped("noise=1500 layers=1 wrong=11", "--json", expect=1).json
    assert (report["differing_vectors"], report["failures"], report["first_layer"]["layer"]) == ([11], [], 0)
    assert report["repeated_frames"] > 10


def test_a_noisy_line_runs_no_vector_of_a_sequence_twice(tmp_path):
    report = Served.built(running_total(), tmp_path, "-DSEQUENCE").piped("noise=200", "--json").json
    assert (report["match"], report["repeated_frames"] > 5) == (True, True)


def test_frames_shrink_until_they_fit_a_small_receive_buffer(served):
    assert served.piped("buffer=40", "--json", "--count", 2).json["match"]


def test_a_serial_port_serves_one_run_after_another(served):
    with on_terminal(served.program, "chatter=1", "noise=5000", "layers=1") as port:
        for _ in range(2):
            assert "MATCH: the board equals the prediction for 20 vectors" in served.validate("--board", port).out


def test_a_port_may_be_a_url(served):
    pytest.importorskip("serial")

    def serve_one(server):
        with server.accept()[0] as line:
            subprocess.run([served.program], stdin=line, stdout=line, check=False)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve_one, args=[server], daemon=True).start()
        assert "MATCH" in served.validate("--board", f"socket://127.0.0.1:{server.getsockname()[1]}").out


def test_a_board_that_is_unplugged(served):
    with on_terminal(served.program, "exit=4") as port:
        assert "4 vectors that agreed, the board has gone" in served.validate("--board", port, expect=2).err


def test_a_sequence_starts_from_a_reset_or_not_at_all(tmp_path):
    for name, flags in ("with", ["-DRESET"]), ("without", []):
        (tmp_path / name).mkdir()
        board = Served.built(running_total(), tmp_path / name, "-DSEQUENCE", *flags)
        with on_terminal(board.program) as port:
            board.validate("--board", port)
            again = board.validate("--board", port, expect=0 if flags else 2)
        assert flags or "has run 20 vectors since its start. Restart the board" in again.err


def test_a_slow_inference_is_waited_for_and_runs_once(served, monkeypatch):
    monkeypatch.setattr(link_module, "_MOST_PATIENCE", 0.05)
    report = served.piped("slow=2 milliseconds=400 once=3", "--json", expect=1).json
    assert report["differing_vectors"] == [3]


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("restart=5", "after 5 vectors that agreed, the board has restarted"),
        ("exit=0", "the process has ended (exit code 3)"),
        ("exit=2 fault=2", "(exit code 3). The board printed 'HardFault at 0x08001234'. The board has crashed"),
        ("fail=0", "it returned -7. The board printed \"Didn't find op for builtin opcode 'MUL'\". An operator is not"),
        ("chatter=1 exit=0", "Before this run: The board printed 'last reset: HardFault'"),
        ("stale=1", "holds another model: the CRC-32 of the one in flash is"),
        ("stale=1 fail=0", "holds another model"),
    ],
)
def test_a_board_that_cannot_go_on_is_an_error(served, behaviour, message):
    assert message in served.piped(behaviour, expect=2).err


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("deaf=0", "no answer in 1.5 s. Its agent has started, but hears nothing"),
        ("stuck=65", "no answer in 1.5 s can be read. The board's bytes come damaged"),
    ],
)
def test_a_board_that_never_answers_is_an_error(served, behaviour, message):
    assert message in served.piped(behaviour, "--board-timeout", 1.5, expect=2).err


def test_an_inference_that_never_ends_is_an_error(served, monkeypatch):
    monkeypatch.setattr(agent_module, "FIRST_INFERENCE_SECONDS", 0.2)
    error = served.piped("hang=0", expect=2).err
    assert "the board is silent: no answer to golden_invoke" in error
    assert "If it is only slow, give --board-timeout" in error


def test_a_board_that_has_been_quick_is_waited_for_as_for_any_answer(served, monkeypatch):
    monkeypatch.setattr(agent_module, "ANSWER_SECONDS", 1.0)
    monkeypatch.setattr(agent_module, "FIRST_INFERENCE_SECONDS", 600)
    monkeypatch.setattr(agent_module, "_SLOWER_THAN_BEFORE", 1)
    assert "after 3 vectors that agreed, the board is silent" in served.piped("hang=3", expect=2).err


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_boards_program_ends_when_the_command_is_terminated(served, tmp_path):
    script = f"echo $$ > {shlex.quote(str(tmp_path / 'pid'))}; kill -TERM $PPID; exec sleep 60"
    earlier = signal.getsignal(signal.SIGTERM)
    served.validate("--board-command", shlex.join(["sh", "-c", f"read line; {script}"]), expect=130)
    assert signal.getsignal(signal.SIGTERM) is earlier
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text(encoding="ascii")), 0)


def test_a_match_of_outputs_that_never_change_comes_with_a_doubt(tmp_path):
    model = build(layer("ZEROS_LIKE", [tensor("int32", (1,))], tensor("int32", (1,))))
    cli("golden", saved(model, tmp_path), "-o", tmp_path / "b", "--serve", "--effort", 0)
    source = THREE_FUNCTIONS % "(void)inputs; *(int32_t *)outputs[0] = 0;"
    build_program(tmp_path, source, tmp_path / "b" / "golden_serve.c", f"-I{tmp_path / 'b'}")
    outcome = cli("validate", tmp_path / "b", "--board-command", tmp_path / "main.exe", "--json")
    assert "100 of the 100 vectors give the same outputs" in outcome.json["doubts"][0]
    assert "let the board show its layers" in outcome.err


def test_a_board_that_says_it_has_crashed_is_not_waited_for(served, monkeypatch):
    monkeypatch.setattr(link_module, "_AFTER_A_CRASH", 0.1)
    assert "HardFault" in served.piped("fault=1 hang=1", "--board-timeout", "inf", expect=2).err


def test_endless_chatter_does_not_put_off_the_error(served):
    assert "'waiting for wifi'" in served.piped("stall=1", "--board-timeout", 1.5, expect=2).err


def test_a_port_that_only_echoes_is_no_board(served):
    pytest.importorskip("serial")
    assert "come back unchanged" in served.validate("--board", "loop://", "--board-timeout", 0.3, expect=2).err


def test_an_agent_for_another_model_is_found_before_any_vector(served, tmp_path):
    error = cli(
        "validate", saved(doubled_sum(4), tmp_path), "--board-command", f"{served.program} exit=0", expect=2
    ).err
    assert "holds another model: its golden_serve.c was written for one whose CRC-32 is" in error


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--board", "absent-port"], "cannot open absent-port"),
        (["--board", "absent://port"], "cannot open absent://port"),
        (["--board-command", "absent-program -x"], "cannot run absent-program"),
        (["--board-command", " "], "is empty"),
        (["--board-command", "'a"], "cannot be split"),
        (["--board", "x", "--oracle", "tflm"], "give one of"),
        (["--board-command", "x", "--baud", 9600], "--baud needs --board"),
    ],
)
def test_unusable_flags(served, flags, message):
    pytest.importorskip("serial")
    assert message in served.validate(*flags, expect=2).err


def test_without_pyserial_the_extra_is_named(served, monkeypatch):
    monkeypatch.setitem(sys.modules, "serial", None)
    assert "micro-rt[serial]" in served.validate("--board", "x", expect=2).err
