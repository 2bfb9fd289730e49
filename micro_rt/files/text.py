"""Bytes to text, and the wording of messages."""

import codecs
import io
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import webencodings

BAD_BYTES = r"\udc80-\udcff\ufffd"
"""The characters that stand for undecodable bytes, for use in a character class."""


def _keep_bytes(error: UnicodeError) -> tuple[str, int]:
    """Python's ``surrogateescape``, except that it does not give up on UTF-16 that is cut short or damaged."""
    assert isinstance(error, UnicodeDecodeError)
    if error.encoding != "utf-8":
        return "\ufffd", error.end
    return error.object[error.start :].decode("utf-8", "surrogateescape"), len(error.object)


codecs.register_error(__name__, _keep_bytes)


def decode_text(data: bytes) -> str:
    """UTF-8, or what a byte-order mark says, with ``\\n`` for every line end.

    A byte that is not UTF-8 is kept as a surrogate escape, since in a C string it is data.
    """
    text, _ = webencodings.decode(data, "utf-8", errors=__name__)
    return io.StringIO(text, newline=None).read()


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
