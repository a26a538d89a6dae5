"""Names for the array types that kernels take, and the way into them from Arrow."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from mtpipe.core.jit import helper

I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
U8 = NDArray[np.uint8]
U64 = NDArray[np.uint64]
F32 = NDArray[np.float32]
F64 = NDArray[np.float64]
Bools = NDArray[np.bool_]
Records = NDArray[Any]  # an array with named fields
Record = Any  # one element of such an array, which a kernel holds by reference

# Widens an integer in a kernel. Numba compiles a helper again for each integer type or constant that it is given.
as_int = cast(Callable[[Any], int], np.int64)


def one_chunk(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def to_numpy(column: pa.Array | pa.ChunkedArray, dtype: DTypeLike | None) -> NDArray[Any]:
    """A writable copy. Numba would compile a kernel a second time for Arrow's read-only views."""
    return np.array(one_chunk(column).to_numpy(zero_copy_only=False), dtype=dtype)


def offsets_of(lengths: NDArray[Any]) -> I64:
    """Where each row starts, and the last one ends, when rows of these lengths lie end to end."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@helper
def grown(array: NDArray[Any], needed: int) -> NDArray[Any]:
    """A copy of a flat array with room for at least `needed` elements."""
    larger = np.empty(max(needed, 2 * len(array)), array.dtype)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger
