"""Decide which file, or which array of a file, feeds which input of the model."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from micro_rt.errors import InputError
from micro_rt.files.reading import open_file
from micro_rt.files.text import excerpt, listed
from micro_rt.model.graph import Tensor
from micro_rt.readers.inputs.formats import members_of, read_member
from micro_rt.readers.inputs.options import InputOptions
from micro_rt.readers.inputs.shapes import as_vectors
from micro_rt.readers.inputs.sources import Member, errors_prefixed
from micro_rt.readers.inputs.table_columns import INDEX, LABEL

_NOT_DATA = re.compile(r"\..*|thumbs\.db|desktop\.ini|(?:readme|licen[cs]e)(?:\..*)?|.*\.md", re.IGNORECASE)
_LISTED = 8


def assign(arguments: Sequence[str], tensors: Sequence[Tensor], options: InputOptions) -> list[list[Member]]:
    """For each input, the arrays that hold its vectors, in order."""
    assigned: list[list[Member]] = [[] for _ in tensors]
    unnamed: list[list[Member]] = []
    for argument in _folder_of_inputs(arguments, tensors) or arguments:
        named, path = _split_name(argument, tensors)
        unmatched = []
        for members in _files(path):
            for position, member in _matched(members, tensors, named, options):
                if position is None:
                    unmatched.append(member)
                else:
                    assigned[position].append(member)
        unnamed += [unmatched] if unmatched else []
    unassigned = [members for members in assigned if not members]
    if len(unassigned) == len(unnamed):
        for members, unmatched in zip(unassigned, unnamed, strict=True):
            members += unmatched
        return assigned
    given = f"{len(arguments)} file{' was' if len(arguments) == 1 else 's were'} given"
    lacking = ", ".join(str(position) for position, members in enumerate(assigned) if not members)
    reason = given if unnamed else f"nothing was given for input {lacking}"
    raise InputError(f"{_described(tensors)}, but {reason}. Give one file or folder for each, in order or as NAME=FILE")


def files_in(arguments: Sequence[str]) -> list[Path]:
    """The files that the arguments name, with a folder's in the order in which they are read."""
    return [file for path in map(Path, arguments) for file in (_folder(path) if path.is_dir() else [path])]


def files_behind(argument: str) -> list[Path]:
    """All that ``[NAME=]FILE[:KEY]`` or a folder may stand for, whatever the names of the model's inputs are."""
    starts = [0, *(sign.end() for sign in re.finditer("=", argument))]
    ends = [len(argument), *(colon.start() for colon in re.finditer(":", argument))]
    paths = [argument] if _exists(argument) else [argument[start:end] for start in starts for end in ends]
    return files_in(list(filter(_exists, paths)))


def _folder_of_inputs(arguments: Sequence[str], tensors: Sequence[Tensor]) -> list[str]:
    """What a lone folder stands for if it has a file or a folder named after each of several inputs."""
    if len(arguments) != 1 or len(tensors) < 2 or not _exists(arguments[0]):
        return []
    entries = [each for each in Path(arguments[0]).glob("*") if not _NOT_DATA.fullmatch(each.name)]
    named = {_position(each.stem, tensors): str(each) for each in entries}
    is_complete = len(entries) == len(tensors) and named.keys() == set(range(len(tensors)))
    return [f"{position}={path}" for position, path in named.items()] if is_complete else []


def _described(tensors: Sequence[Tensor]) -> str:
    inputs = ", ".join(f"{position} ({excerpt(tensor.name, 80)}, {tensor})" for position, tensor in enumerate(tensors))
    return f"the model has the input{'s' * (len(tensors) > 1)} {inputs}" if tensors else "the model has no inputs"


def _position(key: str | None, tensors: Sequence[Tensor]) -> int | None:
    """The input that ``key`` names. Names go before positions: Keras calls its first input ``input_1``."""
    for spell in (str, lambda name: re.sub(r"^serving_default_|:\d+$", "", name)):
        found = [position for position, tensor in enumerate(tensors) if spell(tensor.name) == key]
        if len(found) == 1:
            return found[0]
    return _index(key, tensors)


def _index(key: str | None, tensors: Sequence[Tensor]) -> int | None:
    number = re.fullmatch(r"(?:input[/_]?)?([0-9]{1,6})", key or "")
    return int(number[1]) if number and int(number[1]) < len(tensors) else None


def _exists(path: str) -> bool:
    return path == "-" or os.access(path, os.F_OK)


def _split_name(argument: str, tensors: Sequence[Tensor]) -> tuple[int | None, str]:
    """The input that an argument is for, if that is known, and the rest of the argument."""
    if "=" not in argument or _exists(argument) or _exists(argument.rpartition(":")[0]):
        return (0 if len(tensors) == 1 else None), argument
    for sign in re.finditer("=", argument):
        position = _position(argument[: sign.start()], tensors)
        if position is not None:
            return position, argument[sign.end() :]
    raise InputError(f"{argument} is neither a file nor NAME=FILE with the name of an input: {_described(tensors)}")


def _files(path: str) -> list[list[Member]]:
    """The arrays of each file that ``path`` stands for."""
    if _exists(path) and Path(path).is_dir():
        return [_members(str(file)) for file in _folder(Path(path))]
    splits = [(path[: colon.start()], path[colon.end() :]) for colon in re.finditer(":", path)]
    for file, key in [] if _exists(path) else splits:
        if _exists(file) and not Path(file).is_dir():
            members = _members(file)
            chosen = [Member(member.name, None, member.read) for member in members if member.key == key]
            if not chosen:
                raise InputError(f"{file} has no array {excerpt(key)}; it holds {_keys(members)}")
            return [chosen]
    return [_members(path)]


def _members(file: str) -> list[Member]:
    data = open_file(file)
    with errors_prefixed(file):
        return members_of(data, file)


def _folder(folder: Path) -> list[Path]:
    """A bundle's vectors, or else every file below ``folder``, with 2 before 10."""
    try:
        if (folder / "manifest.json").is_file() and (folder / "vectors.npz").is_file():
            return [folder / "vectors.npz"]
        below = [file for file in folder.rglob("*") if file.is_file()]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    files = [file for file in below if not any(map(_NOT_DATA.fullmatch, file.relative_to(folder).parts))]
    if not files:
        raise InputError(f"the folder {folder} holds no input files")
    return sorted(files, key=lambda file: [re.sub("[0-9]+", lambda n: n[0].zfill(24), part) for part in file.parts])


def _matched(
    members: list[Member], tensors: Sequence[Tensor], named: int | None, options: InputOptions
) -> list[tuple[int | None, Member]]:
    """The arrays of one file that are inputs, each with its input if the file or the argument says which."""
    if len(members) > 1 and members[-1].key is None:
        *members, table = members
        if named is not None and _is_meant(table, members, tensors[named], options):
            return [(named, table)]
    for lookup in (_position, _index):
        keyed = {position: member for member in members if (position := lookup(member.key, tensors)) is not None}
        clash = len(keyed) < sum(lookup(member.key, tensors) is not None for member in members)
        if not clash:
            break
    if clash:
        keyed = {}
    if [member.key for member in members] == [f"arr_{position}" for position in range(len(tensors))]:
        keyed = dict(enumerate(members))
    if named is None and keyed:
        return list(keyed.items())
    if named is not None and named in keyed:
        return [(named, keyed[named])]
    likely = members if len(members) == 1 else [member for member in members if "input" in str(member.key).lower()]
    if len(likely) != 1 and named is not None:
        likely = [each for each in members if not _is_no_input(each.key) and _fits(each, tensors[named], options)]
    if len(likely) != 1:
        raise InputError(
            f"{members[0].file} holds {_keys(members)}, and {_described(tensors)}."
            f" Choose an array with {members[0].file}:KEY"
        )
    return [(named, likely[0])]


def _is_meant(table: Member, columns: list[Member], tensor: Tensor, options: InputOptions) -> bool:
    """Records are one table, unless that does not fit and one of its columns is named as the input."""
    keys = [str(column.key) for column in columns if not str(column.key).isdecimal()]
    is_named = any("input" in key.lower() or (tensor.size == 1 and _position(key, [tensor]) == 0) for key in keys)
    return not is_named or _fits(table, tensor, options)


def _is_no_input(key: str | None) -> bool:
    """An array of labels may fit by chance where that of the samples does not."""
    return key is not None and bool(key.lower() == "y" or INDEX.fullmatch(key) or LABEL.fullmatch(key))


def _fits(member: Member, tensor: Tensor, options: InputOptions) -> bool:
    try:
        as_vectors(read_member(member, tensor, options), tensor, options.layout)
    except InputError:
        return False
    return True


def _keys(members: list[Member]) -> str:
    keys = [excerpt(member.key) for member in members if member.key is not None]
    return listed(keys, _LISTED) or "one array without a name"
