"""The interpreter, the batch runner, traces and memory plans."""
