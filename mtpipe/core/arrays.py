"""Names for the array types that kernels take, and the way into them from Arrow."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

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


def rows_of(offsets: I64) -> I64:
    """The row that each value is in."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def save_arrays(folder: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    folder.mkdir(parents=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def map_arrays(folder: Path, names: Iterable[str]) -> list[NDArray[Any]]:
    """What `save_arrays` wrote, mapped copy-on-write, so that kernels take it as writable."""
    return [np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")) for name in names]
