"""The options for reading an ambiguous input file."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from micro_rt.errors import InputError
from micro_rt.files.text import excerpt

_CHOICES = {"values": ("real", "codes"), "uint8": ("pixels", "bytes"), "layout": ("nhwc", "nchw")}


@dataclass(frozen=True)
class InputOptions:
    """The flags for reading inputs. Each field is the text of the flag of its name, or None if it was not given."""

    values: str | None = None
    uint8: str | None = None
    layout: str | None = None
    pixel_range: str | None = None
    columns: str | None = None
    hop: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"--{name} must be {' or '.join(choices)}, not {excerpt(getattr(self, name))}")
        if self.values == "real" and self.uint8:
            raise InputError("--values real and --uint8 contradict each other; give one of them")
        if self.pixel_bounds() and (self.uint8 or self.values == "codes"):
            raise InputError("--pixel-range makes real values, so it goes with neither --uint8 nor --values codes")

    def pixel_bounds(self) -> tuple[float, float] | None:
        """The real values of the pixels 0 and 255."""
        if self.pixel_range is None:
            return None
        try:
            black, white = map(float, self.pixel_range.split(","))
        except ValueError:
            black = white = math.nan
        if not math.isfinite(white - black):
            raise InputError(f"--pixel-range takes two numbers such as 0,1 or -1,1, not {excerpt(self.pixel_range)}")
        return black, white

    def hop_samples(self, rate: int | None) -> int | None:
        """The samples from the start of one frame to that of the next, in a recording of ``rate`` samples a second."""
        if self.hop is None:
            return None
        hop = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(ms|s)?", self.hop.strip())
        if not hop:
            raise InputError(f"--hop takes a number of samples, or a time such as 20ms, not {excerpt(self.hop)}")
        if hop[2] and not rate:
            raise InputError("it states no sample rate, so give --hop as a number of samples")
        samples = Fraction(hop[1]) * (Fraction(rate or 0, 1000 if hop[2] == "ms" else 1) if hop[2] else 1)
        if samples < 1 or samples.denominator > 1:
            raise InputError(f"--hop {self.hop} is {float(samples):g} samples; give a whole number, from 1")
        return int(samples)

    def chosen_columns(self, width: int) -> list[int] | None:
        """The columns to read from a table of ``width`` columns, counted from 0."""
        if self.columns is None:
            return None
        chosen: list[int] = []
        for part in self.columns.replace(" ", "").split(","):
            span = re.fullmatch(r"([0-9]{1,9})(?:(-)([0-9]{1,9})?)?", part)
            first, last = (int(span[1]), int(span[3] or (width if span[2] else span[1]))) if span else (0, 0)
            if not 1 <= first <= last <= width:
                raise InputError(f"--columns takes numbers from 1 to {width}, as in 1,3-5 or 2-, not {excerpt(part)}")
            chosen += range(first - 1, last)
        return chosen
