"""The host launcher, with small Python programs at the other end."""

import sys

import pytest

from micro_rt.toolchains.connection import Connection
from micro_rt.toolchains.host import HostProcess, run_to_end

ECHO = "while data := os.read(0, 4096): os.write(1, data)"


def python(source):
    return [sys.executable, "-S", "-c", f"import os, signal, sys, threading\n{source}"]


def test_more_than_a_pipe_holds_goes_both_ways_at_once():
    data = bytes(range(256)) * 4096
    assert run_to_end(python(ECHO), data) == (0, data, "")


def test_a_timeout_loses_no_bytes():
    with HostProcess(python(ECHO)) as process:
        process.send(b"one\ntw")
        assert process.readline() == b"one\n"
        process.set_deadline(0)
        with pytest.raises(TimeoutError):
            process.readline()
        process.set_deadline(1e30)
        process.send(b"o\nrest")
        assert (process.readline(), process.read(1)) == (b"two\n", b"r")
        assert process.finish().output == b"est"
        assert (process.read(5), process.readline()) == (b"", b"")


@pytest.mark.parametrize(
    "source", ["threading.Event().wait()", "while True: os.write(1, b'chatter')", "os.close(1); signal.pause()"]
)
def test_a_program_that_neither_reads_nor_ends_times_out(source):
    with pytest.raises(TimeoutError):
        run_to_end(python(source), bytes(2**20), seconds=0.2)


def test_output_that_is_always_waiting_does_not_put_off_the_deadline():
    class Flood(Connection):
        send = close = None
        chunks = iter([b"chatter"] * 1000 + [b""])

        def _receive(self, seconds):
            return next(self.chunks)

    flood = Flood()
    flood.set_deadline(0)
    with pytest.raises(TimeoutError):
        flood.readline()


def test_a_crash_leaves_its_output_and_the_end_of_its_log():
    source = "os.write(1, b'half'); os.write(2, b'x' * 9000 + b'last words'); os.kill(os.getpid(), signal.SIGKILL)"
    ended = run_to_end(python(source), bytes(2**20))
    assert (ended.output, ended.log) == (b"half", "x" * 3990 + "last words")
    assert ended.cause.startswith("signal 9, ")


def test_a_merged_log_keeps_its_place_in_the_output():
    ended = run_to_end(python("os.write(1, b'a'); os.write(2, b'b'); os.write(1, b'c'); sys.exit(3)"), merged=True)
    assert (ended.text, ended.cause) == ("abc", "exit code 3")
