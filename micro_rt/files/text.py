"""Text that people and their tools write, and text for them to read."""

import codecs
import io
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def decode_text(data: bytes) -> str:
    """UTF-8, or UTF-16 after a byte-order mark, with ``\\n`` for every line end. Bad bytes become U+FFFD."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return io.StringIO(data.decode(encoding, errors="replace"), newline=None).read()


def excerpt(text: str, length: int = 40) -> str:
    """A short quotation from a file that is safe to print in a message."""
    return repr(text if len(text) <= length else text[:length] + "...")


def printable(text: str) -> str:
    """The text with Python's escapes for whatever would steer a terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The nearest choice as a question to append to a message, if one is near."""
    return "".join(f" Did you mean {match}?" for match in get_close_matches(word, list(choices), n=1))


def listed(items: Sequence[object], most: int) -> str:
    """The first few items between commas, and dots if there are more."""
    return ", ".join(map(str, items[:most])) + ", ..." * (len(items) > most)
