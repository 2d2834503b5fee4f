"""Bootstrap counts at two to a byte, since reading them is most of the cost of a comparison.

A person's row holds the first half of the replicates in its low four bits, and the rest in its high
four. The sample itself follows the replicates, and then come zeros up to a whole cache line.
"""

import numpy as np

from biobank_assets.stats.bootstrap import REPLICATES_AT_ONCE, resampled_blocks
from biobank_assets.survival.cache_lines import aligned_zeros, kernel_part

MOST_DRAWS = 15
"""A replicate draws a person more often than this once in 50 million million."""


def packed_counts(strata: np.ndarray, replicates: int, seed: int) -> np.ndarray:
    """The draws of `resampling_counts`."""
    half = (replicates // (2 * REPLICATES_AT_ONCE) + 1) * REPLICATES_AT_ONCE if replicates else 1
    counts = aligned_zeros(len(strata), half, np.uint8)
    for members, start, block in resampled_blocks(strata, replicates, seed):
        is_high, first = divmod(start, half)
        if block.max() > MOST_DRAWS:
            block = block.clip(max=MOST_DRAWS)
        counts[members, first : first + len(block)] += (block * 16**is_high).T.copy()
    counts[:, replicates % half] += 16 ** (replicates // half)
    return counts


@kernel_part
def add_counts(totals: np.ndarray, drawn: np.ndarray, weight: float) -> None:
    """Adds a person's row of counts, times their weight, to each replicate's total."""
    low, high = totals[: len(drawn)], totals[len(drawn) :]
    for byte in range(len(drawn)):
        low[byte] += weight * np.intp(drawn[byte] & 15)
        high[byte] += weight * np.intp(drawn[byte] >> 4)
