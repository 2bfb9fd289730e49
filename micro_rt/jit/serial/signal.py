"""SignalFilterBankSpectralSubtraction, the one layer with state in the front end for speech."""

from types import SimpleNamespace

import numpy as np

from micro_kernels.operators.filter_bank import SpectralSubtractionParams, subtract_noise
from micro_rt.jit.language import Code, trace
from micro_rt.jit.lowered import Routine, per_vector, require
from micro_rt.jit.serial.jobs import Job, elements, state_of
from micro_rt.operators.call import Call

_TABLES, _NUMBERS = ("smoothing", "one_minus_smoothing"), ("smoothing_bits", "fraction_bits", "min_signal_remaining")


def lower_spectral_subtraction(call: Call) -> list[Job]:
    x, (noise, fresh), (y, estimate), params = per_vector(call, 0), state_of(call, 1), call.outputs, call.params
    assert isinstance(params, SpectralSubtractionParams)
    tensors = {"x": x, "noise": noise, "y": y, "estimate": estimate}
    require(fresh is None and all((each.type, each.shape) == ("uint32", (x.size,)) for each in tensors.values()))
    tables, numbers = ({name: getattr(params, name) for name in names} for names in (_TABLES, _NUMBERS))
    require(all(each.dtype == np.uint64 and each.shape == x.shape for each in tables.values()))
    require(
        {params.smoothing_bits, params.fraction_bits} <= set(range(64)) and 0 <= params.min_signal_remaining < 2**32
    )
    return [Job(Routine(subtract, (params.clamping,)), {**tensors, **tables, **numbers, "channels": x.size})]


def subtract(code: Code, clamping: bool) -> None:
    x, noise, y, estimate = (elements(code, name, np.uint32) for name in ("x", "noise", "y", "estimate"))
    numbers = {name: code.number(name).to(np.uint64) for name in _NUMBERS}
    for i in code.loop(code.number("channels")):
        entries = {name: code.table(name, np.uint64)[i] for name in _TABLES}
        rest, mean = trace(subtract_noise, SimpleNamespace(**numbers, **entries, clamping=clamping), x[i], noise[i])
        y[i] = rest.to(np.uint32)
        noise[i] = estimate[i] = mean.to(np.uint32)
