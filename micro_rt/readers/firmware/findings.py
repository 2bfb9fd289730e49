"""What reading a firmware has shown, and what it has not."""

from dataclasses import dataclass, field


@dataclass
class Findings:
    """The grounds for a firmware's target, as text for the user."""

    evidence: dict[str, str] = field(default_factory=dict)
    """By subject, such as "CPU"."""
    doubts: list[str] = field(default_factory=list)
    """Signs in this file that the target may not compute as the firmware does."""
    unseen: list[str] = field(default_factory=list)
    """What changes bits, but leaves no trace in an ELF file."""
