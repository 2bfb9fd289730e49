"""Broadcasting behind the leading axis of vectors."""

from micro_kernels.primitives.arrays import Array


def aligned(output: Array, *inputs: Array) -> tuple[Array, ...]:
    """Views of the inputs with the output's rank, so that NumPy broadcasts their tensors and not their vectors.

    Axes of size 1 are added after the axis of vectors, or dropped there.
    """
    rank = output.ndim - 1
    shapes = (((1,) * rank + x.shape[1:])[x.ndim - 1 :] for x in inputs)
    return tuple(x.reshape(len(x), *shape) for x, shape in zip(inputs, shapes, strict=True))
