"""Kernels that count concordant pairs and detected cases, in every bootstrap replicate at once.

A person's `lead` is the number of event times that they fail to outlast, where being censored
outlasts that time's events. A case is compared with everyone whose lead is smaller. Most people
have lead 0 and need only a running total; the rest enter a Fenwick tree over leads.
"""

import numpy as np
from numba import njit

from biobank_assets.survival.compiling import aligned_zeros, kernel_part, prefetch

CONTROLS_PER_FALSE_POSITIVE = 10

_ROWS_AHEAD = 4


@njit(cache=True, nogil=True)
def count_comparable(
    counts: np.ndarray,
    leavers: np.ndarray,
    lead: np.ndarray,
    is_case: np.ndarray,
    remaining: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each replicate's comparable pairs and cases.

    `leavers` have a positive lead, and come in descending order of it. `remaining` starts as the
    number at risk.
    """
    width = counts.shape[1]
    pairs, cases, tied = (
        np.zeros(width, np.int64),
        np.zeros(width, np.int64),
        np.zeros(width, np.int64),
    )
    for index in range(len(leavers)):
        row = leavers[index]
        drawn, is_counted = counts[row], np.int64(is_case[row])
        for replicate in range(width):
            remaining[replicate] -= drawn[replicate]
            tied[replicate] += is_counted * drawn[replicate]
        if index + 1 == len(leavers) or lead[leavers[index + 1]] != lead[row]:
            for replicate in range(width):
                pairs[replicate] += tied[replicate] * remaining[replicate]
                cases[replicate] += tied[replicate]
                tied[replicate] = 0
    return pairs, cases


@njit(cache=True, nogil=True)
def sweep_replicates(
    counts: np.ndarray,
    rows: np.ndarray,
    group_ends: np.ndarray,
    lead: np.ndarray,
    is_case: np.ndarray,
    event_times: int,
    allowed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each replicate's discordant pairs (doubled, with ties as 1), detections and false positives.

    `rows`, with their `lead` and `is_case`, come in descending order of score, in groups of equal
    scores. The threshold is the lowest that flags no more controls than `allowed`.
    """
    width = counts.shape[1]
    tree = aligned_zeros(event_times + 1, width, np.int32)  # row 0 is the total of lead 0
    flagged, accepted = aligned_zeros(2, width, np.int32), aligned_zeros(2, width, np.int32)
    discordant, scratch = np.zeros(width, np.int64), aligned_zeros(1, width, np.int32)
    is_flagging, start = True, 0
    for end in group_ends:
        # A case meets those above it both before and after its group enters, and ties only after.
        is_alone = end - start == 1
        for index in range(start, start if is_alone else end):
            if is_case[index]:
                _add_pairs(discordant, tree, lead[index], counts, rows[index], 1, scratch)
        for index in range(start, end):
            prefetch(counts, rows[min(index + _ROWS_AHEAD, len(rows) - 1)])
            _insert(tree, lead[index], counts, rows[index])
            if is_flagging:
                _add(flagged, np.int64(is_case[index]), counts, rows[index])
        for index in range(start, end):
            if is_case[index]:
                _add_pairs(
                    discordant, tree, lead[index], counts, rows[index], 1 + is_alone, scratch
                )
        is_flagging = is_flagging and _accept(flagged, accepted, allowed)
        start = end
    return discordant, accepted[1], accepted[0]


@njit(cache=True, nogil=True)
def count_by_person(
    group_ends: np.ndarray, lead: np.ndarray, is_case: np.ndarray, event_times: int
) -> np.ndarray:
    """Each person's pairs with people in earlier groups: those that are concordant if the earlier
    score higher, less the others."""
    people, cases = np.zeros(event_times + 1, np.int64), np.zeros(event_times + 1, np.int64)
    margin = np.zeros(len(lead), np.int64)
    all_cases = start = 0
    for end in group_ends:
        for index in range(start, end):
            margin[index] = all_cases - _total_to(cases, lead[index])
            if is_case[index]:
                margin[index] -= people[0] + _total_to(people, lead[index] - 1)
        for index in range(start, end):
            node = lead[index]
            people[0] += node == 0
            all_cases += is_case[index]
            while 0 < node <= event_times:
                people[node] += 1
                cases[node] += is_case[index]
                node += node & -node
        start = end
    return margin


@kernel_part
def _total_to(tree: np.ndarray, node: int) -> int:
    total = 0
    while node > 0:
        total += tree[node]
        node -= node & -node
    return total


@kernel_part
def _add(totals: np.ndarray, total: int, counts: np.ndarray, row: int) -> None:
    for replicate in range(counts.shape[1]):
        totals[total, replicate] += counts[row, replicate]


@kernel_part
def _insert(tree: np.ndarray, node: int, counts: np.ndarray, row: int) -> None:
    while node < len(tree):
        _add(tree, node, counts, row)
        node += node & -node if node else len(tree)


@kernel_part
def _add_pairs(
    total: np.ndarray,
    tree: np.ndarray,
    lead: int,
    counts: np.ndarray,
    row: int,
    factor: int,
    others: np.ndarray,
) -> None:
    """Adds a case's pairs with the people in the tree whose lead is smaller."""
    node = lead - 1
    while node > 0:
        _add(others, 0, tree, node)
        node -= node & -node
    for r in range(len(total)):
        total[r] += factor * np.int64(counts[row, r]) * (others[0, r] + tree[0, r])
        others[0, r] = 0


@kernel_part
def _accept(flagged: np.ndarray, accepted: np.ndarray, allowed: np.ndarray) -> bool:
    """Lowers the threshold in the replicates that can afford it, and says whether any could."""
    is_any = False
    for r in range(len(allowed)):
        is_affordable = flagged[0, r] <= allowed[r]
        accepted[0, r] = max(accepted[0, r], flagged[0, r] * is_affordable)
        accepted[1, r] = max(accepted[1, r], flagged[1, r] * is_affordable)
        is_any |= is_affordable
    return is_any
