"""SignalFilterBankSpectralSubtraction, the one layer with state in the front end for speech."""

import numpy as np

from micro_kernels.operators.filter_bank import SpectralSubtractionParams
from micro_rt.jit.language import Code
from micro_rt.jit.lowered import Routine, per_vector, require
from micro_rt.jit.serial.jobs import Job, elements, state_of
from micro_rt.operators.call import Call


def lower_spectral_subtraction(call: Call) -> list[Job]:
    x, (noise, fresh), (y, estimate), params = per_vector(call, 0), state_of(call, 1), call.outputs, call.params
    assert isinstance(params, SpectralSubtractionParams)
    tensors = {"x": x, "noise": noise, "y": y, "estimate": estimate}
    require(fresh is None and all((each.type, each.shape) == ("uint32", (x.size,)) for each in tensors.values()))
    tables = {"smoothing": params.smoothing, "one_minus_smoothing": params.one_minus_smoothing}
    require(all(each.dtype == np.uint64 and each.shape == x.shape for each in tables.values()))
    require(
        {params.smoothing_bits, params.fraction_bits} <= set(range(64)) and 0 <= params.min_signal_remaining < 2**32
    )
    numbers = {name: getattr(params, name) for name in ("smoothing_bits", "fraction_bits", "min_signal_remaining")}
    return [Job(Routine(subtract_noise, (params.clamping,)), {**tensors, **tables, **numbers, "channels": x.size})]


def subtract_noise(code: Code, clamping: bool) -> None:
    x, noise, y, estimate = (elements(code, name, np.uint32) for name in ("x", "noise", "y", "estimate"))
    smoothing, one_minus_smoothing = (code.table(name, np.uint64) for name in ("smoothing", "one_minus_smoothing"))
    smoothing_bits, fraction_bits, remaining = (
        code.number(name).to(np.uint64) for name in ("smoothing_bits", "fraction_bits", "min_signal_remaining")
    )
    for i in code.loop(code.number("channels")):
        energy = x[i].to(np.uint64)
        signal = (energy << smoothing_bits).to(np.uint32)
        total = signal.to(np.uint64) * smoothing[i] + noise[i].to(np.uint64) * one_minus_smoothing[i]
        mean, floor = ((each >> fraction_bits).to(np.uint32) for each in (total, energy * remaining))
        subtracted = (mean < signal).where(mean, signal)
        noise[i] = estimate[i] = subtracted if clamping else mean
        rest = ((signal - subtracted).to(np.uint64) >> smoothing_bits).to(np.uint32)
        y[i] = (rest < floor).where(floor, rest)
