"""The real runtimes that wheels hold, and the symptoms by which one of them shows a fault."""

import contextlib
import importlib.metadata
import os
import re
import struct
from unittest import mock

import numpy as np
import pytest
from circle_schema.v0_10.circle.Model import Model

from micro_rt.oracles.catalog import ORACLES
from micro_rt.oracles.oracle import Oracle
from micro_rt.oracles.process import OracleAbortError, OracleRefusalError
from tests.support.bits import first_difference

LIVE_TARGETS = ("tflm", "litert-ref")
JUNK = 0x5A
_DATA_SLOT = 4  # Of Buffer.data in its table's vtable.
# How LiteRT refuses an index or a slice that is out of range, and a divisor of zero.
_INVALID_VALUES = re.compile("out of bounds|Invalid begin and size|!= zero_point")


class _DirtyOracle(Oracle):
    """An oracle whose fresh heap memory, the arena included, holds `JUNK` and not 0. It takes glibc."""

    def run(self, *arguments, **keywords):
        with mock.patch.dict(os.environ, MALLOC_PERTURB_=str(0xFF ^ JUNK)):
            return super().run(*arguments, **keywords)


class Wheels(contextlib.ExitStack):
    """The runtimes, each started when it is first needed."""

    def __init__(self):
        super().__init__()
        self._oracles = {}

    def run(self, name, source, inputs, kind=Oracle):
        """The outputs, or the `OracleRefusalError` or `OracleAbortError`."""
        if (name, kind) not in self._oracles:
            spec = ORACLES[name]
            if spec.extra and not any(importlib.metadata.distributions(name=spec.distribution)):
                pytest.skip(f"{spec.distribution} is not installed")
            self._oracles[name, kind] = kind(name)
            self.callback(self._oracles[name, kind].close)
        try:
            return self._oracles[name, kind].run(source, inputs).outputs
        except (OracleRefusalError, OracleAbortError) as error:
            return error

    def instability(self, name, result, source, inputs):
        """Whether the result of `run` is a crash, or depends on memory that is not the model's. None if neither."""
        if isinstance(result, OracleAbortError):
            return "crash"
        for byte, kind in (JUNK, _DirtyOracle), (0, Oracle):
            if differ(result, self.run(name, with_bytes_after_constants(source, byte), inputs, kind)):
                return "depends on memory"
        return None

    def wrongness(self, name, outputs, source, inputs):
        """What the other wheels show to be wrong with a runtime's outputs. None if they agree, or lack the kernel."""
        for other in (each for each in ("litert-ref", "tflm") if each != name):
            right = self.run(other, source, inputs)
            if not isinstance(right, Exception):
                return "wrong result" if beyond_rounding(outputs, right) else None
            if _INVALID_VALUES.search(right.log):
                return "accepts invalid values"
        return None


def with_bytes_after_constants(source, byte):
    """The same model, with every constant moved to the file's end and followed by a run of ``byte``."""
    model, copy = Model.GetRootAs(source, 0), bytearray(source)
    for buffer in map(model.Buffers, range(model.BuffersLength())):
        if length := buffer.DataLength():
            copy += bytes(-(len(copy) + 4) % 16)
            field = buffer._tab.Pos + buffer._tab.Offset(_DATA_SLOT)
            struct.pack_into("<I", copy, field, len(copy) - field)
            copy += struct.pack("<I", length) + buffer.DataAsNumpy().tobytes() + bytes([byte]) * (length + 256)
    return bytes(copy)


def differ(first, second):
    """Two results of `Wheels.run`."""
    if isinstance(first, Exception) or isinstance(second, Exception):
        return str(first) != str(second)
    return any(first_difference(a, b) for a, b in zip(first, second, strict=True))


def beyond_rounding(outputs, right):
    """Whether outputs are wrong, and not just rounded in another way: by one code, or in the last bits of a float."""
    for got, expected in zip(outputs, right, strict=True):
        slack = {"rtol": 1e-4, "atol": 1e-6} if got.dtype.kind == "f" else {"rtol": 0, "atol": int(got.dtype != bool)}
        if got.size != expected.size or not np.allclose(1.0 * got.ravel(), expected.ravel(), equal_nan=True, **slack):
            return True
    return False
