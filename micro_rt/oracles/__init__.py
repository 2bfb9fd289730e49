"""The real runtimes that pip can install, each in a child process, because they abort on some models."""

from micro_rt.oracles.catalog import ORACLES, OracleSpec
from micro_rt.oracles.oracle import Oracle, Recording
from micro_rt.oracles.process import OracleAbortError, OracleRefusalError, OracleTimeoutError

__all__ = [
    "ORACLES",
    "Oracle",
    "OracleAbortError",
    "OracleRefusalError",
    "OracleSpec",
    "OracleTimeoutError",
    "Recording",
]
