"""The most memory that a call holds."""

import tracemalloc


def traced(function, arguments=tuple):
    """The result of ``function(*arguments())`` and its peak in bytes, without what makes the arguments.

    The peak is the lower one of two calls. Once in thousands of NumPy calls Python rebuilds its table of interned
    strings, which takes up to megabytes and would count as the function's.
    """
    peaks = []
    for given in arguments(), arguments():
        tracemalloc.start()
        try:
            result = function(*given)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    return result, min(peaks)
