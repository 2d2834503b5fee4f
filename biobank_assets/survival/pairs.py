"""Kernels that count concordant pairs and detected cases, in every bootstrap replicate at once.

A person's `lead` is the number of event times that they fail to outlast, where being censored
outlasts that time's events. A case is compared with everyone whose lead is smaller. Most people
have lead 0 and need only a running total; the rest enter a Fenwick tree over leads.
"""

import numpy as np
from numba import njit

CONTROLS_PER_FALSE_POSITIVE = 10

_AT_ONCE = 8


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

    `rows` come in descending order of score, in groups of equal scores. The threshold is the
    lowest that flags no more controls than `allowed`.
    """
    width = counts.shape[1]
    tree = np.zeros((event_times + 1, width), np.int32)  # row 0 is the total of lead 0
    discordant, scratch = np.zeros(width, np.int64), np.zeros(width, np.int32)
    flagged, accepted = np.zeros((2, width), np.int32), np.zeros((2, width), np.int32)
    waiting, waiting_count = np.zeros(_AT_ONCE, np.int64), 0
    is_flagging, start = True, 0
    for end in group_ends:
        # A case meets those above it both before and after its group enters, and ties only after.
        for is_entering in (False, True):
            for index in range(start, end if is_entering else start):
                row = rows[index]
                if lead[row] == 0:
                    waiting[waiting_count] = row
                    waiting_count += 1
                    if waiting_count == _AT_ONCE:
                        waiting_count = _add_rows(tree[0], counts, waiting, waiting_count)
                else:
                    _insert(tree, lead[row], counts[row])
            is_alone = end - start == 1
            for index in range(start, start if is_alone and is_entering else end):
                row = rows[index]
                if is_case[row]:
                    waiting_count = _add_rows(tree[0], counts, waiting, waiting_count)
                    _add_pairs(discordant, tree, lead[row], counts[row], 1 + is_alone, scratch)
        if is_flagging:
            for index in range(start, end):
                _add(flagged[np.int64(is_case[rows[index]])], counts[rows[index]])
            is_flagging = _accept(flagged, accepted, allowed)
        start = end
    return discordant, accepted[1], accepted[0]


@njit(cache=True, nogil=True)
def count_by_person(
    rows: np.ndarray,
    group_ends: np.ndarray,
    lead: np.ndarray,
    is_case: np.ndarray,
    event_times: int,
    margin: np.ndarray,
) -> None:
    """Adds to each person's `margin` the rightly ordered pairs that they are in, less the wrong.

    Only pairs with someone earlier in `rows` are counted, as if those scored higher.
    """
    people, cases = np.zeros(event_times + 1, np.int64), np.zeros(event_times + 1, np.int64)
    all_cases = start = 0
    for end in group_ends:
        for index in range(start, end):
            row = rows[index]
            net = all_cases - _total_to(cases, lead[row])
            if is_case[row]:
                net -= people[0] + _total_to(people, lead[row] - 1)
            margin[row] += net
        for index in range(start, end):
            row = rows[index]
            people[0] += lead[row] == 0
            all_cases += is_case[row]
            node = lead[row]
            while 0 < node <= event_times:
                people[node] += 1
                cases[node] += is_case[row]
                node += node & -node
        start = end


@njit(cache=True, inline="always")
def _total_to(tree: np.ndarray, node: int) -> int:
    total = 0
    while node > 0:
        total += tree[node]
        node -= node & -node
    return total


@njit(cache=True)
def _add(total: np.ndarray, drawn: np.ndarray) -> None:
    for replicate in range(len(total)):
        total[replicate] += drawn[replicate]


@njit(cache=True)
def _add_rows(total: np.ndarray, counts: np.ndarray, rows: np.ndarray, count: int) -> int:
    """Adds the first `count` of the rows. Reading eight together hides the wait for memory."""
    if count < _AT_ONCE:
        for index in range(count):
            _add(total, counts[rows[index]])
        return 0
    a, b, c, d = counts[rows[0]], counts[rows[1]], counts[rows[2]], counts[rows[3]]
    e, f, g, h = counts[rows[4]], counts[rows[5]], counts[rows[6]], counts[rows[7]]
    for r in range(len(total)):
        total[r] += np.uint16(a[r] + b[r] + c[r] + d[r] + e[r] + f[r] + g[r] + h[r])
    return 0


@njit(cache=True)
def _insert(tree: np.ndarray, node: int, drawn: np.ndarray) -> None:
    while node < len(tree):
        _add(tree[node], drawn)
        node += node & -node


@njit(cache=True)
def _add_pairs(
    total: np.ndarray,
    tree: np.ndarray,
    lead: int,
    drawn: np.ndarray,
    factor: int,
    others: np.ndarray,
) -> None:
    """Adds a case's pairs with the people in the tree whose lead is smaller."""
    node = lead - 1
    while node > 0:
        _add(others, tree[node])
        node -= node & -node
    outlasting = tree[0]
    for r in range(len(total)):
        total[r] += factor * np.int64(drawn[r]) * (others[r] + outlasting[r])
        others[r] = 0


@njit(cache=True)
def _accept(flagged: np.ndarray, accepted: np.ndarray, allowed: np.ndarray) -> bool:
    """Lowers the threshold in the replicates that can afford it, and says whether any could."""
    controls, cases, kept_controls, kept_cases = flagged[0], flagged[1], accepted[0], accepted[1]
    is_any = False
    for r in range(len(allowed)):
        is_affordable = controls[r] <= allowed[r]
        kept_controls[r] = controls[r] if is_affordable else kept_controls[r]
        kept_cases[r] = cases[r] if is_affordable else kept_cases[r]
        is_any |= is_affordable
    return is_any
