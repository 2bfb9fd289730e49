"""The child's side: ``python worker.py ORACLE DISTRIBUTION`` serves one real runtime on its standard streams.

This script stands alone: it may run under NumPy 1 and Python 3.10, where micro-rt is not installed.

A message is one line of JSON followed by the raw bytes of the arrays that the line describes. The worker opens with
``ready`` or ``missing``. A request holds the model's bytes and its inputs; the answer is one ``outputs`` message per
vector, cut short by ``refused`` or ``bad-inputs``.
"""

import importlib.metadata
import json
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.generic]


class Message(NamedTuple):
    """A request or a reply."""

    kind: str
    text: str = ""
    arrays: Sequence[Array] = ()


def encode(message: Message) -> bytes:
    layouts = [(array.dtype.str, array.shape) for array in message.arrays]
    line = json.dumps([message.kind, message.text, layouts]).encode("ascii") + b"\n"
    return b"".join([line, *(array.tobytes() for array in message.arrays)])


def receive(stream: IO[bytes]) -> Message | None:
    """The next message, or None at the end of the stream. A garbled or truncated one raises ValueError or TypeError."""
    if not (line := stream.readline()):
        return None
    kind, text, layouts = json.loads(line)
    return Message(kind, text, [_read_array(stream, np.dtype(dtype), shape) for dtype, shape in layouts])


def _read_array(stream: IO[bytes], dtype: np.dtype[np.generic], shape: list[int]) -> Array:
    size = dtype.itemsize * int(np.prod(shape, dtype=np.int64))
    return np.frombuffer(stream.read(size), dtype).reshape(shape)


class Session(Protocol):
    """A fresh interpreter with a model loaded."""

    input_details: list[dict[str, Any]]

    def invoke(self, inputs: Sequence[Array]) -> list[Array]:
        """Writes every input, since a run may reuse their memory, then runs once and copies the outputs."""


Loader = Callable[[bytes, int], Session]


def _import_tflm() -> Loader:
    from tflite_micro.python.tflite_micro import runtime

    class TflmSession:
        def __init__(self, model: bytes, arena_bytes: int) -> None:
            graph = runtime.schema_fb.Model.GetRootAsModel(model, 0).Subgraphs(0)
            self._interpreter = runtime.Interpreter.from_bytes(model, arena_size=arena_bytes)
            self._output_count = graph.OutputsLength()
            self.input_details = [self._interpreter.get_input_details(i) for i in range(graph.InputsLength())]

        def invoke(self, inputs: Sequence[Array]) -> list[Array]:
            for position, value in enumerate(inputs):
                self._interpreter.set_input(value, position)
            self._interpreter.invoke()
            return [np.asarray(self._interpreter.get_output(i)) for i in range(self._output_count)]

    return TflmSession


def _import_desktop(package: str, resolver: str) -> Loader:
    module = importlib.import_module(f"{package}.interpreter")

    class DesktopSession:
        def __init__(self, model: bytes, _arena_bytes: int) -> None:
            self._interpreter = module.Interpreter(
                model_content=model, experimental_op_resolver_type=module.OpResolverType[resolver]
            )
            self._interpreter.allocate_tensors()
            self._outputs = [details["index"] for details in self._interpreter.get_output_details()]
            self.input_details = self._interpreter.get_input_details()

        def invoke(self, inputs: Sequence[Array]) -> list[Array]:
            for details, value in zip(self.input_details, inputs, strict=True):
                self._interpreter.set_tensor(details["index"], value)
            self._interpreter.invoke()
            return [np.asarray(self._interpreter.get_tensor(index)) for index in self._outputs]

    return DesktopSession


def _import_tflite_runtime() -> Loader:
    load = _import_desktop("tflite_runtime", "BUILTIN_REF")
    if not np.__version__.startswith("1."):  # Left alone, it would fail later and seem to refuse every model.
        raise ImportError(f"it needs NumPy 1, not {np.__version__}")
    return load


IMPORTERS: dict[str, Callable[[], Loader]] = {
    "tflm": _import_tflm,
    "litert-ref": lambda: _import_desktop("ai_edge_litert", "BUILTIN_REF"),
    "litert-default": lambda: _import_desktop("ai_edge_litert", "AUTO"),
    "tflite-runtime": _import_tflite_runtime,
}


def _describe(dtype: np.dtype[np.generic], shape: Sequence[int]) -> str:
    return f"{dtype}{[int(size) for size in shape]}"


def answer(load: Loader, request: Message) -> Iterator[Message]:
    """Runs one request on a fresh interpreter."""
    settings = json.loads(request.text)
    model, *inputs = request.arrays
    phase = "load"
    try:
        session = load(model.tobytes(), settings["arena_bytes"])
        wanted = [_describe(np.dtype(details["dtype"]), details["shape"]) for details in session.input_details]
        given = [_describe(batch.dtype, batch.shape[1:]) for batch in inputs]
        if given != wanted:
            yield Message("bad-inputs", f"the model takes {', '.join(wanted)}, but a vector holds {', '.join(given)}")
            return
        phase = "run"
        for vector in range(settings["count"]):
            yield Message("outputs", arrays=session.invoke([batch[vector, ...] for batch in inputs]))
    except Exception as error:  # The bindings report a refusal with many types, struct.error among them.
        print(error, file=sys.stderr, flush=True)
        yield Message("refused", phase)


def main(oracle: str, distribution: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent ends us.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever the runtime prints joins its log instead of garbling a message.

    def send(message: Message) -> None:
        replies.write(encode(message))
        replies.flush()

    try:
        load = IMPORTERS[oracle]()
        version = importlib.metadata.version(distribution)
    except ImportError as error:
        send(Message("missing", str(error)))
        return
    send(Message("ready", version))
    while request := receive(sys.stdin.buffer):
        for reply in answer(load, request):
            send(reply)


if __name__ == "__main__":
    main(*sys.argv[1:])
