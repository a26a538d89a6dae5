"""Names for the array types that kernels take, and small steps on such arrays, from Arrow and from files."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO, Any, cast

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


def places_of(offsets: I64) -> I64:
    """How far into its row each value is."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def sum_by_key(keys: I64, *columns: NDArray[Any]) -> list[NDArray[Any]]:
    """The distinct keys, ascending, and then each column's sums for them. Integers are exact up to 2 ** 53."""
    distinct, places = np.unique(keys, return_inverse=True)
    return [distinct, *(np.bincount(places, column, len(distinct)).astype(column.dtype) for column in columns)]


def read_arrays(path: Path) -> list[NDArray[Any]]:
    """What `np.savez` wrote, in order."""
    with np.load(path) as arrays:
        return list(arrays.values())


def start_array(file: IO[bytes], dtype: DTypeLike, length: int) -> None:
    """Writes the header of a NumPy file of one dimension, for its bytes to follow in pieces."""
    header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": (length,)}
    np.lib.format.write_array_header_1_0(file, header)


def save_arrays(folder: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    folder.mkdir(parents=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def map_arrays(folder: Path, names: Iterable[str]) -> list[NDArray[Any]]:
    """What `save_arrays` wrote, mapped copy-on-write, so that kernels take it as writable."""
    return [np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")) for name in names]
