"""Random operators of the signal library. Some have a tensor or an option that does not fit."""

from dataclasses import replace
from functools import partial

import numpy as np

from micro_rt.model.builder import build, constant, layer, link, subgraph, tensor
from tests.support.audio_models import TYPE_CODES, masked_by_flag, sliced
from tests.support.random_models import Case

VECTORS = 9


def of_any_size(dice, type_name, shape):
    """Each vector has its own magnitude, and holds some of the type's ends."""
    if type_name == "float32":
        return dice.values(type_name, shape) * np.float32(2.0) ** dice.pick(0, 0, 12, -140, 120)
    info = np.iinfo(type_name)
    values = dice.rng.integers(info.min, info.max, shape, type_name, endpoint=True)
    values >>= dice.rng.integers(0, info.bits, shape[:1] + (1,) * (len(shape) - 1)).astype(type_name) // 2 * 2
    ends = dice.rng.choice(np.array([info.min, info.max], type_name), shape)
    return np.where(dice.rng.random(shape) < dice.pick(0, 0, 0.05, 0.9), ends, values)


def window(dice):
    shape = dice.shape(1, 3)
    weights = tensor("int16", shape[-1:])
    inputs = [tensor("int16", shape), weights if dice.rarely() else dice.filled(weights)]
    return [layer("SignalWindow", inputs, tensor("int16", shape), shift=dice.integer(0, 31))]


def framer(dice):
    rows, count, step, prefill = dice.shape(0, 2, 3), dice.integer(1, 3), dice.integer(1, 5), dice.flip()
    size = dice.integer(step if prefill else 1, 14)
    outputs = [tensor("int16", (*rows, count, size)), tensor("bool", ())]
    x = tensor("int16", (*rows, count * step))
    return [
        layer("SignalFramer", [x], outputs, frame_size=size, frame_step=step, prefill=prefill),
        masked_by_flag(*outputs),
    ]


def fft_auto_scale(dice):
    shape = dice.shape(1, 1, 12)
    return [layer("SignalFftAutoScale", [tensor("int16", shape)], [tensor("int16", shape), tensor("int32", ())])]


def fft(name, dice):
    kind, rows = dice.pick("int16", "int32", "float32"), dice.shape(0, 2, 3)
    length = 2 * 2 ** dice.integer(0, 5) * 3 ** dice.integer(0, 2) * 5 ** dice.integer(0, 2) * dice.pick(*[1] * 15, 7)
    sizes = (dice.pick(length, dice.integer(1, length)), length + 2) if name == "SignalRfft" else (length + 2, length)
    x, y = (tensor(kind, (*rows, size)) for size in sizes)
    return [layer(name, [x], y, T=TYPE_CODES[kind], fft_length=length)]


def energy(dice):
    bins = dice.integer(1, 12)
    start = dice.integer(0, bins - 1)
    end, y = dice.integer(start + 1, bins), tensor("uint32", (bins,))
    return [
        layer("SignalEnergy", [tensor("int16", (2 * bins,))], y, start_index=start, end_index=end),
        *sliced(y, start, end),
    ]


def filter_bank(dice):
    channels, bins, count = dice.integer(1, 6), dice.integer(6, 20), dice.integer(6, 20)
    weights = [dice.filled(tensor("int16", (count,))) for _ in range(2)]
    runs = [
        constant("int16", dice.rng.integers(*ends, channels + 1)) for ends in ((0, bins - 5), (0, count - 5), (-1, 7))
    ]
    inputs = [tensor("uint32", (bins,)), *weights, *runs]
    return [layer("SignalFilterBank", inputs, tensor("uint64", (channels,)), num_channels=channels)]


def square_root(dice):
    shape, bits = dice.shape(1, 1, 30), tensor("int32", ()) if dice.flip() else constant("int32", dice.integer(0, 15))
    return [layer("SignalFilterBankSquareRoot", [tensor("uint64", shape), bits], tensor("uint32", shape))]


def spectral_subtraction(dice):
    channels, bits = dice.integer(1, 9), dice.pick(14, dice.integer(0, 63))
    names = ("smoothing", "one_minus_smoothing", "alternate_smoothing", "alternate_one_minus_smoothing")
    low, high = dice.pick((0, 2**14), (-(2**31), 2**31))
    options = {name: int(dice.rng.integers(low, high)) for name in (*names, "min_signal_remaining")}
    options |= {"clamping": dice.flip(), "smoothing_bits": dice.integer(0, 31), "spectral_subtraction_bits": bits}
    x, *outputs = (tensor("uint32", (channels,)) for _ in range(3))
    return [layer("SignalFilterBankSpectralSubtraction", [x], outputs, num_channels=channels, **options)]


def pcan(dice):
    shape = dice.shape(1, 1, 30)
    x, noise, y = (tensor("uint32", shape) for _ in range(3))
    table = dice.filled(tensor("int16", (125,)))
    return [layer("SignalPCAN", [x, noise, table], y, snr_shift=dice.pick(6, dice.integer(0, 63)))]


def logarithm(dice):
    shape, scale = dice.shape(1, 1, 60), dice.pick(64, 1600, dice.integer(-(2**31), 2**31 - 1))
    options = {"input_correction_bits": dice.pick(0, 3, dice.integer(0, 31)), "output_scale": scale}
    return [layer("SignalFilterBankLog", [tensor("uint32", shape)], tensor("int16", shape), **options)]


def stacker(dice):
    channels, left, right = dice.integer(1, 4), dice.integer(0, 3), dice.integer(0, 3)
    outputs = [tensor("int16", (channels * (left + 1 + right),)), tensor("bool", ())]
    step = dice.integer(1, left + 1 + right)
    options = {"stacker_left_context": left, "stacker_right_context": right, "stacker_step": step}
    x = tensor("int16", (channels,))
    return [layer("SignalStacker", [x], outputs, num_channels=channels, **options), masked_by_flag(*outputs)]


def delay(dice):
    shape = dice.shape(1, 3)
    return [layer("SignalDelay", [tensor("int16", shape)], tensor("int16", shape), delay_length=dice.integer(0, 12))]


def overlap_add(dice):
    kind, (*rows, count, size) = dice.pick("int16", "float32"), dice.shape(2, 4)
    step = dice.integer(1, size)
    x, y = tensor(kind, (*rows, count, size)), tensor(kind, (*rows, count * step))
    return [layer("SignalOverlapAdd", [x], y, T=TYPE_CODES[kind], frame_step=step)]


def with_wrong_tensor(dice, spec):
    """Of another type or rank, which the runtime checks. It checks few sizes, and an overrun may show no symptom."""
    tensors = [*spec.inputs, *spec.outputs]
    position = dice.integer(0, len(tensors) - 1)
    old = tensors[position]
    new = tensor(dice.pick("int8", "int32", "float32"), old.shape) if dice.flip() else tensor(old.type, (1, *old.shape))
    tensors[position] = new
    return replace(spec, inputs=tensors[: len(spec.inputs)], outputs=tensors[len(spec.inputs) :])


def case(layers_of, dice):
    first, *others = layers_of(dice)
    if dice.rarely():
        model = build(with_wrong_tensor(dice, first))
    else:
        model = link(subgraph(first, *others, outputs=[*(others or [first])[-1].outputs, *first.outputs[1:]][:2]))
    with np.errstate(over="ignore"):
        return Case(model, [of_any_size(dice, each.type, (VECTORS, *each.shape)) for each in model.inputs])


LAYERS = {
    "SignalWindow": window,
    "SignalFramer": framer,
    "SignalFftAutoScale": fft_auto_scale,
    "SignalRfft": partial(fft, "SignalRfft"),
    "SignalIrfft": partial(fft, "SignalIrfft"),
    "SignalEnergy": energy,
    "SignalFilterBank": filter_bank,
    "SignalFilterBankSquareRoot": square_root,
    "SignalFilterBankSpectralSubtraction": spectral_subtraction,
    "SignalPCAN": pcan,
    "SignalFilterBankLog": logarithm,
    "SignalStacker": stacker,
    "SignalDelay": delay,
    "SignalOverlapAdd": overlap_add,
}
RECIPES = {name: partial(case, layers_of) for name, layers_of in LAYERS.items()}
