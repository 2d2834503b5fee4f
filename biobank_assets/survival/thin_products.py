"""Products of some of a matrix's rows with a dozen vectors, read in place.

BLAS would first gather the rows and then pack them, which costs more than so thin a product. Rows
are taken four at a time, and in pieces that stay in the cache.
"""

import numpy as np

from biobank_assets.compiling import compiled

_PIECE = 2048

_vectorised = compiled(nogil=True, fastmath={"contract", "reassoc"})


@_vectorised
def combinations(matrix: np.ndarray, rows: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """`coef @ matrix[rows]`, in the precision of `coef`."""
    totals = np.zeros((len(coef), matrix.shape[1]), coef.dtype)
    padded = np.zeros((len(coef), len(rows) + 3), coef.dtype)
    padded[:, : len(rows)] = coef
    for start in range(0, matrix.shape[1], _PIECE):
        for first in range(0, len(rows), 4):
            a, b, c, d = _four(matrix, rows, first, start)
            for vector in range(len(coef)):
                p, q, r, s = padded[vector, first : first + 4]
                if p or q or r or s:
                    total = totals[vector, start : start + _PIECE]
                    for i in range(len(total)):
                        total[i] += p * a[i] + q * b[i] + r * c[i] + s * d[i]
    return totals


@_vectorised
def inner_products(matrix: np.ndarray, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`vectors @ matrix[rows].T`. The pieces' sums are added in double precision."""
    sums = np.zeros((len(vectors), len(rows) + 3))
    for start in range(0, matrix.shape[1], _PIECE):
        for first in range(0, len(rows), 4):
            a, b, c, d = _four(matrix, rows, first, start)
            for vector in range(len(vectors)):
                piece = vectors[vector, start : start + _PIECE]
                p = q = r = s = vectors.dtype.type(0)
                for i in range(len(piece)):
                    p, q = p + piece[i] * a[i], q + piece[i] * b[i]
                    r, s = r + piece[i] * c[i], s + piece[i] * d[i]
                for offset, value in enumerate((p, q, r, s)):
                    sums[vector, first + offset] += value
    return sums[:, : len(rows)].copy()


@_vectorised
def _four(matrix: np.ndarray, rows: np.ndarray, first: int, start: int) -> tuple[np.ndarray, ...]:
    """Past the end, the last row is repeated."""
    last, piece = len(rows) - 1, slice(start, start + _PIECE)
    a, b = matrix[rows[first]], matrix[rows[min(first + 1, last)]]
    c, d = matrix[rows[min(first + 2, last)]], matrix[rows[min(first + 3, last)]]
    return a[piece], b[piece], c[piece], d[piece]
