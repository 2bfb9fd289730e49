"""Cut a recording that is longer than the input into a sequence of frames."""

from dataclasses import replace

from numpy.lib.stride_tricks import sliding_window_view

from micro_rt import limits
from micro_rt.errors import InputError
from micro_rt.files.text import counted
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.sources import Source, SourceKind

_FEATURES = "if the model takes features such as MFCC, give those"


def framed(source: Source, tensor: Tensor, options: InputOptions) -> Source:
    """Sound, and with ``--hop`` any series of samples, as one vector per frame. No frame is padded."""
    is_sound = source.kind is SourceKind.AUDIO
    if not (is_sound or options.hop):
        return source
    samples, channels = _series_shape(source, tensor)
    length = tensor.size // channels
    if samples < length:
        advice = f". Pad the sound; {_FEATURES}" * is_sound
        raise InputError(f"it has {counted(samples, 'sample')}, and the input takes {length:,}{advice}")
    if samples > length and not options.hop and length not in tensor.shape:
        raise InputError(
            f"it has {samples:,} samples, and the input takes {tensor.size:,} values on axes unlike those of sound."
            f" Give --hop to cut it into frames all the same; {_FEATURES}"
        )
    hop = options.hop_samples(source.rate) or length
    count = (samples - length) // hop + 1
    limits.FILE_BYTES.enforce(count * tensor.size * tensor.dtype.itemsize, counted(count, "frame"), InputError)
    step = hop * channels
    frames = sliding_window_view(source.values.ravel(), tensor.size, writeable=hop >= length)[::step]
    if channels > 1 and tensor.size not in tensor.shape:
        frames = frames.reshape(count, length, channels)
    source = source.rearranged(frames, lambda index: index // tensor.size * step + index % tensor.size)
    notes = source.notes
    if samples > length:
        duration = f" ({1000 * hop / source.rate:g} ms)" if source.rate else ""
        notes += (f"frames of {counted(length, 'sample')} with a hop of {hop:,}{duration}",)
    return replace(source, notes=notes, left_over=samples - length - hop * (count - 1))


def _series_shape(source: Source, tensor: Tensor) -> tuple[int, int]:
    """The number of samples, and of channels. A flat series has those of the tensor's last axis, interleaved."""
    given, wanted = ([axis for axis in shape if axis != 1] for shape in (source.values.shape, tensor.shape))
    if source.kind is SourceKind.AUDIO:
        channels = source.values.shape[1]
    else:
        channels = given[-1] if len(given) > 1 else wanted[-1] if len(wanted) > 1 else 1
    if source.kind is SourceKind.IMAGE or len(given) > 2 or tensor.size % channels or source.values.size % channels:
        raise InputError(
            f"--hop cuts a series of samples, with a column per channel, into frames of {tensor.size:,} values."
            f" Its shape is {source.values.shape}"
        )
    return source.values.size // channels, channels
