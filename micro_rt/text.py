"""Bytes to text, for every reader of files that people and their tools write."""

import codecs
import io


def decode_text(data: bytes) -> str:
    """UTF-8, or UTF-16 after a byte-order mark, with ``\\n`` for every line end. Bad bytes become U+FFFD."""
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return io.StringIO(data.decode(encoding, errors="replace"), newline=None).read()


def excerpt(text: str, length: int = 40) -> str:
    """A short quotation from a file that is safe to print in a message."""
    return repr(text if len(text) <= length else text[:length] + "...")
