"""What all charts have in common."""

from dataclasses import dataclass
from typing import ClassVar

from micro_rt.files.text import excerpt
from micro_rt.model.graph import Tensor


@dataclass(frozen=True)
class Figure:
    """A chart, ready to be drawn. ``kind`` names its template."""

    kind: ClassVar[str]
    title: str
    caption: str


def named(tensor: Tensor) -> str:
    return f"{excerpt(tensor.name, 80)}, {tensor}"
