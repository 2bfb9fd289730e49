"""Bytes to text, and the wording of messages."""

import io
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

import webencodings


def decode_text(data: bytes, errors: str = "replace") -> str:
    """UTF-8, or what a byte-order mark says, with ``\\n`` for every line end."""
    text, _ = webencodings.decode(data, "utf-8", errors)
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def decode_stream(chunks: Iterable[bytes]) -> Iterator[str]:
    """As `decode_text`, piece by piece."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(line_ends.decode, webencodings.iter_decode(chunks, "utf-8")[0])
    yield line_ends.decode("", final=True)


def decode_lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """As ``decode_text(data).split("\\n")``, line by line."""
    begun: list[str] = []
    for text in decode_stream(chunks):
        *ended, rest = text.split("\n")
        if ended:
            yield "".join([*begun, ended[0]])
            yield from ended[1:]
            begun = []
        begun.append(rest)
    yield "".join(begun)


def excerpt(text: str, length: int = 40) -> str:
    """A short quotation from a file that is safe to print in a message."""
    return repr(text if len(text) <= length else text[:length] + "...")


def printable(text: str) -> str:
    """The text with Python's escapes for control characters."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The nearest choice as a question to append to a message, if one is near."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(word, list(choices), n=1))


def listed(items: Sequence[object], most: int) -> str:
    """The first few items between commas, and dots if there are more."""
    return ", ".join(map(str, items[:most])) + ", ..." * (len(items) > most)
