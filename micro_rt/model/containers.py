"""Find the flatbuffer in a file that is given as a model, or say what the file is instead."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

from micro_rt.errors import FileWarning, InputError, ModelError
from micro_rt.files.c_source import CArray, decode_source, find_arrays
from micro_rt.files.reading import is_file
from micro_rt.files.signatures import FileType, refusal
from micro_rt.files.text import counted, excerpt, listed
from micro_rt.model.images import Embedded, embedded_models

_CONVERT = "; convert it to .tflite first"
_UNPACK = "; unpack it and give the model inside"
_ADVICE = {
    FileType.GIT_LFS: ", not the model; fetch the model with 'git lfs pull'",
    FileType.HDF5: ", such as a Keras .h5 model" + _CONVERT,
    FileType.PICKLE: ", such as a PyTorch checkpoint" + _CONVERT,
    **dict.fromkeys((FileType.KERAS, FileType.PYTORCH, FileType.SAVED_MODEL, FileType.ONNX), _CONVERT),
    **dict.fromkeys((FileType.NPZ, FileType.NPY, FileType.IMAGE, FileType.WAV, FileType.SOUND), ", not a model"),
    **dict.fromkeys((FileType.ZIP, FileType.GZIP, FileType.ARCHIVE), _UNPACK),
    **dict.fromkeys((FileType.EXECUTORCH, FileType.JSON), f", not {FileType.MODEL}"),
    FileType.UF2: ", whose blocks break a model up; give the firmware's ELF, HEX or binary file",
    FileType.ONERT_WEIGHTS: ". Those are not modelled; give a model that holds its weights",
    FileType.HTML: "; download the raw file, not the page about it",
}
_WITHOUT_MODEL = dict.fromkeys(
    (FileType.ELF, FileType.HEX),
    " that holds no .tflite or .circle model. The model may be compressed, turned into code, or stored elsewhere",
)
_LISTED = 8
_EON = re.compile(r"\b(?:tflite_learn_[0-9_]{1,20}|trained_model)_(?:init|invoke)\s*\(|\bEON Compiler")
_INCLUDED = re.compile(r'\bINCBIN\s*\(\s*\w+\s*,\s*"([^"\n]+)"')
_BARE_ELEMENTS = re.compile(r"\s*+0[xX][0-9a-fA-F]{1,2},")
"""What ``xxd -i`` writes for standard input, to be included between braces."""


def split_choice(path: str) -> tuple[str, str | None]:
    """``FILE:NAME`` chooses one of a file's models, unless a file has that whole name."""
    file, _, choice = path.rpartition(":")
    return (file, choice) if choice and is_file(file) and not is_file(path) else (path, None)


def find_model(data: bytes, name: str, choice: str | None = None) -> tuple[bytes, str | None]:
    """The flatbuffer that ``data`` is, holds or defines as a C array, and what is wrong with that array's length.

    Only reading the flatbuffer can tell a stale constant from a damaged array. ``name`` is for messages, and ``choice``
    is an array's name or address.
    """
    if FileType.MODEL.matches(data):
        if choice:
            raise ModelError(f"{name} is one model, so there is no {choice!r} to choose")
        return data, None
    if not data.strip():
        raise ModelError(f"{name} is empty")
    if other := refusal(data, _ADVICE):
        raise ModelError(f"{name} is {other}")
    if embedded := embedded_models(data, name):
        return _from_image(embedded, name, choice), None
    if image := refusal(data, _WITHOUT_MODEL):
        raise ModelError(f"{name} is {image}")
    return _from_source(decode_source(data), name, choice)


def _from_image(models: list[Embedded], name: str, choice: str | None) -> bytes:
    """Copies of one model, as in two update slots, need no choice."""
    address = f"{int(choice, 16):#x}" if choice and re.fullmatch("0[xX][0-9a-fA-F]+", choice) else None
    chosen = [each for each in models if choice is None or (address or choice) in each.names]
    if len({each.data for each in chosen}) != 1:
        example = models[0].names[-1 if chosen and choice else 0]
        raise _choice_needed(f"{name} holds", models, None if chosen else choice, f"{name}:{example}")
    model = chosen[0]
    if model.data is None:
        raise ModelError(f"{name} holds a model that is cut short or damaged: {' at '.join(model.names)}")
    if not model.has_certain_length:
        message = (
            f"{name}: the model's length is taken as {len(model.data):,} bytes, but no symbol tells whether its last"
            " zeros are padding. If its checksum disagrees with the board's, give the ELF file or the model itself"
        )
        warnings.warn(message, FileWarning, stacklevel=4)
    return model.data


def _choice_needed(subject: str, models: Sequence[object], unknown: str | None, example: str) -> ModelError:
    lacking = f"no model {unknown!r}, but " if unknown else ""
    found = f"{counted(len(models), 'model')}: {listed(models, _LISTED)}"
    return ModelError(f"{subject} {lacking}{found}. Choose one, as in {example}")


def _from_source(text: str, name: str, choice: str | None) -> tuple[bytes, str | None]:
    arrays = find_arrays(text) or find_arrays(f"char elements[] = {{{text}}}" if _BARE_ELEMENTS.match(text) else "")
    every = [array for array in arrays if _holds_model(array)]
    models = [array for array in every if choice in (None, array.name)]
    if every and len(models) != 1:
        raise _choice_needed(f"{name} defines", every, None if models else choice, f"{name}:{every[0].name}")
    if not models:
        _refuse_generated_source(text, name)
        found = f"nor in its arrays: {listed(arrays, _LISTED)}" if arrays else "and it defines no C array"
        raise ModelError(f"{name} is not a .tflite or .circle model: no TFL3 or CIR0 at byte 4, {found}")
    try:
        return replace(models[0], stated_length=None).tobytes(), models[0].wrong_length()
    except InputError as error:
        raise ModelError(f"{name}: {error}") from None


def _refuse_generated_source(text: str, name: str) -> None:
    """Edge Impulse's exports have no array of the model."""
    if included := _INCLUDED.search(text):
        raise ModelError(f"{name} only includes its model with INCBIN; give that file, {excerpt(included[1], 200)}")
    if _EON.search(text) or ("edge-impulse-sdk" in text and "tensor_data0" in text):
        raise ModelError(
            f"{name} is the output of Edge Impulse's EON Compiler, which turns a model into code and keeps no"
            " flatbuffer. Give the .tflite from the project's dashboard, or export the library again without EON"
        )


def _holds_model(array: CArray) -> bool:
    try:
        return FileType.MODEL.matches(array.tobytes(first=8))
    except InputError:
        return False
