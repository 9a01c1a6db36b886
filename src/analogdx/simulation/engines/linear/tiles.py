"""Products of large matrices that are block sparse, compiled.

In a large circuit a state reaches only its neighbours in a short time, so most entries of a transition matrix are
negligible. The matrix is cut into square tiles, and its `pattern` says which of them are not zero. A product takes only
those, and drops the entries that are smaller than a given `least`. A matrix's size must be a multiple of `TILE`.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

TILE = 8
# Past this share of the tiles, a product with a vector is quicker with all of them.
_MOSTLY_FULL = 0.3

compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})


@intrinsic
def _multiply_tile(
    _: Any, left: Any, right: Any, total: Any, top: Any, side: Any, inner: Any, count: Any, least: Any
) -> tuple:
    """Set the tile at (`top`, `side`) of `total` to that of left + right + left right. Return whether it is not zero.

    The product takes the first `count` tiles that start at the indices `inner`. It is written in LLVM's vectors,
    since only then do the tile's rows stay in registers.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, total, top, side, inner, count, least = (
            context.make_array(kind)(context, builder, each) if isinstance(kind, types.Array) else each
            for kind, each in zip(signature.args, arguments, strict=True)
        )
        vector, size = ir.VectorType(ir.DoubleType(), TILE), builder.extract_value(total.shape, 1)
        rows = [builder.add(top, top.type(row)) for row in range(TILE)]

        def entry(matrix: Any, row: Any, column: Any) -> Any:
            return builder.gep(matrix.data, [builder.add(builder.mul(row, size), column)])

        def place(matrix: Any, row: Any) -> Any:
            return builder.bitcast(entry(matrix, row, side), vector.as_pointer())

        def spread(number: Any) -> Any:
            one = builder.insert_element(vector(None), number, ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), TILE)(None))

        starts = ([builder.load(place(each, row), align=8) for each in (left, right)] for row in rows)
        sums = [cgutils.alloca_once_value(builder, builder.fadd(*pair)) for pair in starts]
        with cgutils.for_range(builder, count) as loop:
            first = builder.load(builder.gep(inner.data, [loop.index]))
            for k in (builder.add(first, first.type(offset)) for offset in range(TILE)):
                factors = builder.load(place(right, k), align=8)
                for row, cell in zip(rows, sums, strict=True):
                    term = builder.fmul(spread(builder.load(entry(left, row, k))), factors, flags=["contract"])
                    builder.store(builder.fadd(builder.load(cell), term, flags=["contract"]), cell)
        is_any, bounds = ir.VectorType(ir.IntType(1), TILE)(None), (spread(least), spread(builder.fneg(least)))
        for row, value in zip(rows, map(builder.load, sums), strict=True):
            is_kept = builder.or_(
                builder.fcmp_unordered(">", value, bounds[0]), builder.fcmp_unordered("<", value, bounds[1])
            )
            builder.store(builder.select(is_kept, value, vector(None)), place(total, row), align=8)
            is_any = builder.or_(is_any, is_kept)
        return builder.icmp_unsigned("!=", builder.bitcast(is_any, ir.IntType(TILE)), ir.IntType(TILE)(0))

    return types.boolean(left, right, total, types.intp, types.intp, inner, types.intp, types.float64), generate


@compiled
def prune(matrix: NDArray, pattern: NDArray, least: float) -> None:
    """Drop the entries of a matrix that are smaller than `least`, and record the pattern of the rest."""
    pattern[:] = False
    for i in range(len(matrix)):
        for j in range(len(matrix)):
            if abs(matrix[i, j]) < least:
                matrix[i, j] = 0
            else:
                pattern[i // TILE, j // TILE] = True


@compiled
def follow(first: tuple, second: tuple, result: tuple, least: float) -> None:
    """Set `result` to first + second + first second. Each is a matrix with its pattern, which must fit it already."""
    (left, left_pattern), (right, right_pattern), (total, pattern) = first, second, result
    tiles = len(pattern)
    used, inner = np.empty(tiles, np.intp), np.empty(tiles, np.intp)
    for j in range(tiles):
        candidates = 0
        for k in range(tiles):
            used[candidates], candidates = k, candidates + right_pattern[k, j]
        for i in range(tiles):
            count = 0
            for index in range(candidates):
                inner[count], count = TILE * used[index], count + left_pattern[i, used[index]]
            # A tile that the result held before is worked out too, which clears it.
            if count or left_pattern[i, j] or right_pattern[i, j] or pattern[i, j]:
                pattern[i, j] = _multiply_tile(left, right, total, TILE * i, TILE * j, inner, count, least)  # type: ignore[call-arg]


@compiled
def multiply(matrix: NDArray, pattern: NDArray, vector: NDArray, result: NDArray) -> None:
    """Set `result` to the product of a matrix that has this pattern and a vector."""
    if np.count_nonzero(pattern) > _MOSTLY_FULL * pattern.size:
        np.dot(matrix, vector, result)
        return
    result[:] = 0
    for i in range(len(pattern)):
        for j in range(len(pattern)):
            if pattern[i, j]:
                for row in range(TILE):
                    total = 0.0
                    for column in range(TILE):
                        at = np.uint64(TILE * j + column)
                        total += matrix[np.uint64(TILE * i + row), at] * vector[at]
                    result[np.uint64(TILE * i + row)] += total
