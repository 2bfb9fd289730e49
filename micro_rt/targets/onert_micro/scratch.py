"""The blocks that onert-micro's recurrent kernels allocate while they run: their sizes in bytes."""

from collections.abc import Mapping

from micro_rt.targets.table import Requests

REQUESTS: Mapping[str, Requests] = {
    "SVDF": lambda node: [node.input(4).nbytes, 4 * node.input().shape[0] * node.input(1).shape[0]],
    "GRU": lambda node: [node.input(1).nbytes, node.input(3).nbytes],
    "UNIDIRECTIONAL_SEQUENCE_LSTM": lambda node: [node.input(19).nbytes] * 5 + [node.input(18).nbytes],
}
