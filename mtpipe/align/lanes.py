"""A vector times a matrix, LANES columns at a time.

Sentences are too short for the loops that LLVM vectorises by itself, which pay for set-up and remainders on every row.
Each lane adds its products in row order, so the result is the same on every processor.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from mtpipe.core.arrays import F32
from mtpipe.core.jit import bare_inline

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


@bare_inline
def multiply(vector: F32, matrix: F32, width: int, product: F32) -> None:
    """Sets product[:width] to vector @ matrix[:len(vector), :width].

    The rows of `matrix`, and `product`, are contiguous and have room for `width` rounded up to a multiple of LANES.
    """
    for column in range(0, width, LANES):
        _multiply_lanes(vector, matrix, column, product)


@extending.intrinsic
def _multiply_lanes(typing: Any, vector: Any, matrix: Any, column: Any, product: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def open_array(argument: int) -> Any:
            return context.make_array(signature.args[argument])(context, builder, values[argument])

        def pointer(argument: int, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, signature.args[argument], open_array(argument), index)

        def lanes(argument: int, *index: Any) -> Any:
            return builder.bitcast(pointer(argument, *index), _VECTOR.as_pointer())

        zeros, first_lane = _VECTOR(None), ir.VectorType(ir.IntType(32), LANES)(None)
        total = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, open_array(0).nitems) as loop:
            weight = builder.insert_element(zeros, builder.load(pointer(0, loop.index)), ir.IntType(32)(0))
            row = builder.load(lanes(1, loop.index, values[2]), align=4)
            term = builder.fmul(builder.shuffle_vector(weight, zeros, first_lane), row)
            builder.store(builder.fadd(builder.load(total), term), total)
        builder.store(builder.load(total), lanes(3, values[2]), align=4)
        return context.get_dummy_value()

    return types.none(vector, matrix, types.intp, product), emit
