"""A Hypothesis strategy that damages a file."""

from hypothesis import strategies as st

_PIECES = [bytes([byte]) for byte in b"\0\xff\n\t ,;.-:=*\"'\\[]{}0179aefx"] + [b"", b"9" * 30, b"1e999", b"nan", b"0x"]


@st.composite
def mutations(draw, data):
    """``data`` with up to four stretches overwritten, removed or doubled."""
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        end = start + draw(st.sampled_from([0, 1, 1, 1, 4, 40, len(data)]))
        piece = draw(st.sampled_from([*_PIECES, data[start:end] * 2]) | st.binary(min_size=1, max_size=1))
        data = data[:start] + piece + data[end:]
    return data
