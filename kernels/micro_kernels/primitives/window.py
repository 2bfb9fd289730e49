"""The geometry that convolutions and pooling share. Images are ``(..., height, width, channels)``."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from micro_kernels.primitives.arrays import Array


class Tap(NamedTuple):
    """One position of the window, with the rows and columns at which it falls inside the image."""

    row: int
    column: int
    input_region: tuple[slice, slice]
    output_region: tuple[slice, slice]

    def of_input(self, image: Array) -> Array:
        return image[..., self.input_region[0], self.input_region[1], :]

    def of_output(self, image: Array) -> Array:
        return image[..., self.output_region[0], self.output_region[1], :]


@dataclass(frozen=True)
class Window:
    """A sliding window, as (height, width) pairs. Output ``i`` reads ``i * stride - padding + tap * dilation``."""

    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    dilation: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)

    def taps(self, input_shape: tuple[int, ...], output_shape: tuple[int, ...]) -> Iterator[Tap]:
        """The taps that touch the image, in the order of the C loops: by row, then by column."""
        rows, columns = (list(self._spans(axis, input_shape[axis - 3], output_shape[axis - 3])) for axis in (0, 1))
        for row, input_rows, output_rows in rows:
            for column, input_columns, output_columns in columns:
                yield Tap(row, column, (input_rows, input_columns), (output_rows, output_columns))

    def _spans(self, axis: int, input_extent: int, output_extent: int) -> Iterator[tuple[int, slice, slice]]:
        stride, dilation, padding = self.stride[axis], self.dilation[axis], self.padding[axis]
        first_tap = max(0, (padding - (output_extent - 1) * stride) // dilation)
        for tap in range(first_tap, min(self.size[axis], (input_extent - 1 + padding) // dilation + 1)):
            origin = tap * dilation - padding
            first, last = max(0, -(origin // stride)), min(output_extent - 1, (input_extent - 1 - origin) // stride)
            if first <= last:
                yield tap, slice(origin + first * stride, origin + last * stride + 1, stride), slice(first, last + 1)
