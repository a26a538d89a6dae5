"""A binary max-heap for kernels, in an arena. The caller keeps its size."""

import numpy as np

from mtpipe.core.arenas import Arena
from mtpipe.core.jit import bare_inline

ENTRY = np.dtype([("score", np.float32), ("payload", np.int32)], align=True)


@bare_inline
def push(heap: Arena, size: int, score: np.float32, payload: int) -> int:
    """Adds an entry, and returns the new size."""
    at = size
    while at > 0 and heap[(at - 1) >> 1].score < score:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at].score = score
    heap[at].payload = payload
    return size + 1


@bare_inline
def pop(heap: Arena, size: int) -> int:
    """Removes the best entry, `heap[0]`, and returns the new size."""
    size -= 1
    score = heap[size].score
    at, child = 0, 1
    while child < size:
        child += heap[child + 1].score > heap[child].score
        if heap[child].score <= score:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = heap[size]
    return size
