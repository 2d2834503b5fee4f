"""Kernels that count concordant pairs and detected cases, in every bootstrap replicate at once.

A person's `lead` is the number of event times that they fail to outlast, where being censored
outlasts that time's events. A case is compared with everyone whose lead is smaller. Most people
have lead 0 and need only a running total; the rest enter a Fenwick tree over leads.

Under delayed entry or strata, a person also has a `late` lead: that of someone censored at their
entry, or before their stratum's first event time. Cases with a greater lead do not meet them.

`counts` are whole numbers, or floats if they have been multiplied by sampling weights.
"""

import numpy as np

from biobank_assets.compiling import compiled
from biobank_assets.survival.cache_lines import aligned_zeros, kernel_part, prefetch

CONTROLS_PER_FALSE_POSITIVE = 10

_ROWS_AHEAD = 4


@compiled(nogil=True)
def count_comparable(
    counts: np.ndarray,
    leavers: np.ndarray,
    lead: np.ndarray,
    is_case: np.ndarray,
    signs: np.ndarray,
    at_start: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each replicate's comparable pairs and cases.

    `leavers`, with their positive `lead` and `is_case`, come in descending order of it. One with a
    negative sign enters instead. `at_start` is the number at risk before any of them.
    """
    width = counts.shape[1]
    pairs, cases = np.zeros_like(at_start), np.zeros_like(at_start)
    sums = aligned_zeros(3, width, at_start.dtype)
    left, entered, tied = 0, 1, 2
    for index in range(len(leavers)):
        prefetch(counts, leavers[min(index + _ROWS_AHEAD, len(leavers) - 1)])
        _add(sums, left if signs[index] > 0 else entered, counts, leavers[index])
        if is_case[index]:
            _add(sums, tied, counts, leavers[index])
        if index + 1 == len(leavers) or lead[index + 1] != lead[index]:
            for replicate in range(width):
                others = at_start[replicate] + sums[entered, replicate] - sums[left, replicate]
                pairs[replicate] += sums[tied, replicate] * others
                cases[replicate] += sums[tied, replicate]
                sums[tied, replicate] = 0
    return pairs, cases


@compiled(nogil=True)
def sweep_replicates(
    counts: np.ndarray,
    rows: np.ndarray,
    group_ends: np.ndarray,
    lead: np.ndarray,
    late: np.ndarray | None,
    is_case: np.ndarray,
    event_times: int,
    allowed: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each replicate's discordant pairs (doubled, with ties as 1), detections and false positives.

    `rows`, with their `lead` and `is_case`, come in descending order of score, in groups of equal
    scores. The threshold is the lowest that flags no more controls than `allowed`.
    """
    width, kind = counts.shape[1], allowed.dtype
    tree = aligned_zeros(event_times + 1, width, kind)  # row 0 is the total of lead 0
    flagged, accepted = aligned_zeros(2, width, kind), aligned_zeros(2, width, kind)
    discordant, scratch = allowed * np.int64(0), aligned_zeros(1, width, kind)
    is_flagging, start = True, 0
    for end in group_ends:
        # A case meets those above it both before and after its group enters, and ties only after.
        is_alone = end - start == 1
        for index in range(start, start if is_alone else end):
            if is_case[index]:
                _add_pairs(discordant, tree, lead[index], counts, rows[index], 1, scratch)
        for index in range(start, end):
            prefetch(counts, rows[min(index + _ROWS_AHEAD, len(rows) - 1)])
            if late is None:
                _insert(tree, lead[index], counts, rows[index])
            else:
                _insert_between(tree, lead[index], late[index], counts, rows[index])
            if is_flagging:
                _add(flagged, 1 if is_case[index] else 0, counts, rows[index])
        for index in range(start, end):
            if is_case[index]:
                _add_pairs(
                    discordant, tree, lead[index], counts, rows[index], 1 + is_alone, scratch
                )
        is_flagging = is_flagging and _accept(flagged, accepted, allowed)
        start = end
    return discordant, accepted[1], accepted[0]


@compiled(nogil=True)
def count_by_person(
    group_ends: np.ndarray,
    lead: np.ndarray,
    late: np.ndarray | None,
    is_case: np.ndarray,
    weights: np.ndarray,
    event_times: int,
) -> np.ndarray:
    """Each person's pairs with people in earlier groups: those that are concordant if the earlier
    score higher, less the others. A pair counts for the other person's weight."""
    people, cases = np.zeros(event_times + 1), np.zeros(event_times + 1)
    margin, all_cases, start = np.zeros(len(lead)), 0.0, 0
    for end in group_ends:
        for index in range(start, end):
            met = all_cases if late is None else _total_to(cases, late[index])
            margin[index] = met - _total_to(cases, lead[index])
            if is_case[index]:
                margin[index] -= people[0] + _total_to(people, lead[index] - 1)
        for index in range(start, end):
            node, weight = lead[index], weights[index]
            people[0] += weight * (node == 0)
            all_cases += weight * is_case[index]
            while 0 < node <= event_times:
                people[node] += weight
                cases[node] += weight * is_case[index]
                node += node & -node
            if late is not None:
                node = late[index]
                people[0] -= weight * (node == 0)
                while 0 < node <= event_times:
                    people[node] -= weight
                    node += node & -node
        start = end
    return margin


@kernel_part
def _total_to(tree: np.ndarray, node: int) -> float:
    total = 0.0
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
def _insert_between(tree: np.ndarray, node: int, late: int, counts: np.ndarray, row: int) -> None:
    """Adds at one lead and subtracts at a greater. Where their paths join, the two cancel."""
    while node != late and min(node, late) < len(tree):
        if node < late:
            _add(tree, node, counts, row)
            node += node & -node if node else len(tree)
        else:
            for replicate in range(counts.shape[1]):
                tree[late, replicate] -= counts[row, replicate]
            late += late & -late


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
        total[r] += factor * counts[row, r] * (others[0, r] + tree[0, r])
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
