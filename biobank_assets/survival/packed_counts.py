"""Bootstrap counts at two to a byte, since reading them is most of the cost of a comparison.

A person's row holds the first half of the replicates in its low four bits, and the rest in its high
four. The sample itself follows the replicates, and then come zeros up to a whole cache line.
"""

import numpy as np

from biobank_assets.stats.bootstrap import REPLICATES_AT_ONCE, resampled_blocks
from biobank_assets.survival.cache_lines import aligned_zeros, inner_part, kernel_part

MOST_DRAWS = 15
"""A replicate draws a person more often than this once in 50 million million."""


def packed_counts(strata: np.ndarray, replicates: int, seed: int) -> np.ndarray:
    """The draws of `resampling_counts`."""
    half = (replicates // (2 * REPLICATES_AT_ONCE) + 1) * REPLICATES_AT_ONCE if replicates else 1
    counts = aligned_zeros(len(strata), half, np.uint8)
    for members, start, block in resampled_blocks(strata, replicates, seed):
        is_high, first = divmod(start, half)
        _pack(counts, members, first, block, 4 * is_high)
    counts[:, replicates % half] += 16 ** (replicates // half)
    return counts


@kernel_part
def _pack(counts: np.ndarray, rows: np.ndarray, first: int, block: np.ndarray, shift: int) -> None:
    for person in range(len(rows)):
        packed = counts[rows[person], first:]
        for replicate in range(len(block)):
            packed[replicate] |= min(block[replicate, person], MOST_DRAWS) << shift


@inner_part
def add_counts(totals: np.ndarray, drawn: np.ndarray, weight: float) -> None:
    """Adds a person's row of counts, times their weight, to each replicate's total."""
    low, high = totals[: len(drawn)], totals[len(drawn) :]
    for byte in range(len(drawn)):
        low[byte] += weight * np.intp(drawn[byte] & 15)
        high[byte] += weight * np.intp(drawn[byte] >> 4)


@inner_part
def add_four(totals: np.ndarray, counts: np.ndarray, rows: np.ndarray) -> None:
    """Adds four people without weights. Their sum fits a byte, which is quicker to work on."""
    a, b, c, d = counts[rows[0]], counts[rows[1]], counts[rows[2]], counts[rows[3]]
    low, high = totals[: len(a)], totals[len(a) :]
    for i in range(len(a)):
        low[i] += np.uint8((a[i] & 15) + (b[i] & 15) + (c[i] & 15) + (d[i] & 15))
        high[i] += np.uint8((a[i] >> 4) + (b[i] >> 4) + (c[i] >> 4) + (d[i] >> 4))
