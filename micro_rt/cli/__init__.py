"""The ``micro-rt`` command."""

from micro_rt.cli.app import main

__all__ = ["main"]
