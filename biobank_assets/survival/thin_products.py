"""Products of some of a matrix's rows with a few vectors, read in place, in single precision.

BLAS would first gather the rows and then pack them, which costs more than so thin a product. Here
twelve sums stay in registers, while the next rows are fetched. All rows come from `padded_zeros`.
"""

from typing import Any

import numpy as np

from biobank_assets.survival.cache_lines import (
    CACHE_LINE,
    aligned_zeros,
    inner_part,
    kernel_part,
    prefetch_cell,
)
from biobank_assets.survival.lanes import (
    LANES,
    MOST_LANES,
    add_products,
    load,
    repeated,
    store,
    sum_of,
)

_TILE, _LINE = 3 * LANES, CACHE_LINE // 4

_SHORT_PIECE, _LONG_PIECE = 768, 7680
"""Four short pieces stay in the nearest cache, and a dozen long ones in the next."""

_STREAMS, _CELLS_AHEAD = 12, 192
"""So many rows are read side by side, and fetched this far ahead."""


def padded_zeros(rows: int, length: int) -> np.ndarray:
    return aligned_zeros(rows, length + -length % (3 * MOST_LANES), np.float32)


def combinations(matrix: np.ndarray, rows: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """`coef @ matrix[rows]`."""
    totals, used = padded_zeros(len(coef), matrix.shape[1]), coef.any(axis=0)
    _combine(matrix, rows[used], np.ascontiguousarray(coef[:, used], np.float32), totals)
    return totals


def inner_products(matrix: np.ndarray, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`vectors @ matrix[rows].T`. The pieces' sums are added in double precision."""
    sums = np.zeros((len(rows) + 3, len(vectors) + 2))
    _multiply(matrix, rows, vectors, sums)
    return np.ascontiguousarray(sums[: len(rows), : len(vectors)].T)


@kernel_part
def _combine(matrix: np.ndarray, rows: np.ndarray, coef: np.ndarray, totals: np.ndarray) -> None:
    """Four vectors' totals at a time, over three registers' worth of cells."""
    length = matrix.shape[1]
    for start in range(0, length, _LONG_PIECE):
        for first in range(0, len(rows), _STREAMS):
            for cell in range(start, min(start + _LONG_PIECE, length), _TILE):
                for vector in range(0, len(coef), 4):
                    a, b, c, d = _four(vector, len(coef))
                    p, q = _load_tile(totals, a, cell), _load_tile(totals, b, cell)
                    r, s = _load_tile(totals, c, cell), _load_tile(totals, d, cell)
                    for index in range(first, min(first + _STREAMS, len(rows))):
                        tile = _load_tile(matrix, rows[index], cell)
                        if not vector:
                            for ahead in range(_CELLS_AHEAD, _CELLS_AHEAD + _TILE, _LINE):
                                prefetch_cell(matrix, rows[index], cell + ahead)
                        p = add_products(p, repeated(coef[a, index]), tile)
                        q = add_products(q, repeated(coef[b, index]), tile)
                        r = add_products(r, repeated(coef[c, index]), tile)
                        s = add_products(s, repeated(coef[d, index]), tile)
                    _store_tile(totals, a, cell, p)
                    _store_tile(totals, b, cell, q)
                    _store_tile(totals, c, cell, r)
                    _store_tile(totals, d, cell, s)


@kernel_part
def _multiply(matrix: np.ndarray, rows: np.ndarray, vectors: np.ndarray, sums: np.ndarray) -> None:
    """Four rows by three vectors at a time. `sums` has room for those that are repeated.

    The groups of vectors share the work of fetching the next four rows.
    """
    length, groups, zero = matrix.shape[1], (len(vectors) + 2) // 3, repeated(0)
    for start in range(0, length, _SHORT_PIECE):
        for first in range(0, len(rows), 4):
            a, b, c, d = _four(first, len(rows))
            a, b, c, d = rows[a], rows[b], rows[c], rows[d]
            for group in range(groups):
                u, v, w, _ = _four(3 * group, len(vectors))
                p = q = r = s = zero, zero, zero
                for cell in range(start, min(start + _SHORT_PIECE, length), LANES):
                    coming = first + 4 + group
                    while coming < min(first + 8, len(rows)):
                        prefetch_cell(matrix, rows[coming], cell)
                        coming += groups
                    three = load(vectors, u, cell), load(vectors, v, cell), load(vectors, w, cell)
                    p = add_products(p, load(matrix, a, cell), three)
                    q = add_products(q, load(matrix, b, cell), three)
                    r = add_products(r, load(matrix, c, cell), three)
                    s = add_products(s, load(matrix, d, cell), three)
                _add_sums(sums[first], u, p)
                _add_sums(sums[first + 1], u, q)
                _add_sums(sums[first + 2], u, r)
                _add_sums(sums[first + 3], u, s)


@inner_part
def _four(first: int, count: int) -> tuple[int, int, int, int]:
    """Past the end, the last is repeated."""
    return first, min(first + 1, count - 1), min(first + 2, count - 1), min(first + 3, count - 1)


@inner_part
def _load_tile(matrix: np.ndarray, row: int, cell: int) -> Any:
    second, third = cell + LANES, cell + 2 * LANES
    return load(matrix, row, cell), load(matrix, row, second), load(matrix, row, third)


@inner_part
def _store_tile(matrix: np.ndarray, row: int, cell: int, tile: Any) -> None:
    store(matrix, row, cell, tile[0])
    store(matrix, row, cell + LANES, tile[1])
    store(matrix, row, cell + 2 * LANES, tile[2])


@inner_part
def _add_sums(sums: np.ndarray, first: int, three: Any) -> None:
    sums[first] += sum_of(three[0])
    sums[first + 1] += sum_of(three[1])
    sums[first + 2] += sum_of(three[2])
