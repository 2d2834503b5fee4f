"""Counts concordant pairs and detected cases, in every bootstrap replicate at once.

A person's `lead` is the number of event times that they fail to outlast, where being censored
outlasts that time's events. A case is compared with everyone whose lead is smaller. Most people
have lead 0 and need only a running total; the rest enter a Fenwick tree over leads.

Under delayed entry or strata, a person also has a `late` lead: that of someone censored at their
entry, or before their stratum's first event time. Cases with a greater lead do not meet them.

`counts` are those of `packed_counts`. Without sampling weights, all sums are of whole numbers.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, cast

import numpy as np

from biobank_assets.survival.cache_lines import (
    aligned_zeros,
    inlined,
    inner_part,
    kernel_part,
    prefetch,
)
from biobank_assets.survival.packed_counts import add_counts, add_four

CONTROLS_PER_FALSE_POSITIVE = 10

_ROWS_AHEAD = 16

_index = cast(Callable[[Any], int], np.intp)
"""With nodes of one type, the parts that take them are compiled once."""


class Fold(NamedTuple):
    """The people who are compared with each other for one disease."""

    rows: np.ndarray
    lead: np.ndarray
    late: np.ndarray
    """Empty without delayed entry and strata."""
    is_case: np.ndarray
    weights: np.ndarray
    nodes: int
    """One more than the greatest lead."""

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        lead: np.ndarray,
        late: np.ndarray,
        is_case: np.ndarray,
        weights: np.ndarray,
    ) -> Self:
        """From everyone's values. Only its own event times count, which keeps its tree small."""
        lead, is_case, late = lead[rows], is_case[rows], late[rows] if late.size else late
        has_case = np.zeros(1 + max(lead.max(), late.max(initial=0)), bool)
        has_case[lead[is_case]] = True
        own = np.cumsum(has_case, dtype=np.int32)
        return cls(rows, own[lead], own[late], is_case, weights[rows], int(own[-1]) + 1)

    def ranked(self, scores: np.ndarray) -> tuple["Fold", np.ndarray]:
        """By descending score, of which everyone has one.

        With it come the bounds: where each group of equal scores starts, and where the last ends.
        """
        own = -scores.take(self.rows).astype(np.float64, copy=False)
        order, is_bound = np.argsort(own), np.ones(len(own) + 1, bool)
        own = own.take(order)
        np.not_equal(own[1:], own[:-1], out=is_bound[1:-1])
        rows, lead, late, is_case, weights = (v.take(order[: len(v)]) for v in self[:5])
        return Fold(rows, lead, late, is_case, weights, self.nodes), is_bound.nonzero()[0]


def total(counts: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums = _accumulators(1, counts, weights)[0]
    _add_rows(sums, counts, rows, weights)
    return sums


def count_comparable(counts: np.ndarray, fold: Fold, people: np.ndarray) -> np.ndarray:
    """Each replicate's comparable pairs and cases, given the `total` of the fold's people."""
    (others, tied), found = _accumulators(2, counts, fold.weights), np.zeros((2, len(people)))
    if not fold.late.size:
        others[:] = people
    leads = np.append(fold.lead, fold.late)
    moves = (leads > 0).nonzero()[0]
    moves = moves[np.argsort(-leads[moves])]
    enters, person = np.divmod(moves, len(fold.rows))
    changes, is_case = (2 * enters - 1) * fold.weights[person], fold.is_case[person] > enters
    _follow_risk_set(counts, fold.rows[person], leads[moves], changes, is_case, others, tied, found)
    return found


def sweep_replicates(
    counts: np.ndarray, fold: Fold, bounds: np.ndarray, allowed: np.ndarray
) -> np.ndarray:
    """Each replicate's discordant pairs (doubled, with ties as 1), false positives and detections.

    The fold is ranked. The threshold is the lowest that flags no more controls than `allowed`.
    Without weights, it is first sought from six standard deviations above where it is expected.
    """
    expected = (len(fold.rows) - np.count_nonzero(fold.is_case)) / CONTROLS_PER_FALSE_POSITIVE
    guess = max(int(expected - 6 * expected**0.5), 0) if fold.weights.dtype == np.intp else 0
    for first in (guess, 0):
        sums = _accumulators(4 + fold.nodes, counts, fold.weights)
        found = np.zeros((3, len(allowed)))
        state = sums[4:], np.empty(4, np.intp), sums[:2], sums[2:4], found
        _sweep(counts, bounds, *fold[:5], first, allowed, *state)
        if not first or found[1, allowed >= 0].all():
            break
    return found


def count_by_person(fold: Fold, bounds: np.ndarray) -> np.ndarray:
    """Each ranked person's pairs with those who score higher: the concordant less the discordant.

    A pair counts for the other person's weight, and a tie for half of it.
    """
    (people, cases), margin = np.zeros((2, fold.nodes)), np.zeros(len(fold.rows))
    weights = fold.weights.astype(np.float64, copy=False)
    _count_by_person(bounds, fold.lead, fold.late, fold.is_case, weights, people, cases, margin)
    return margin


def _accumulators(rows: int, counts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return aligned_zeros(rows, 2 * counts.shape[1], np.int32 if weights.dtype == np.intp else float)


@kernel_part
def _add_rows(sums: np.ndarray, counts: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
    for index in range(len(rows)):
        _look_ahead(counts, rows, index)
        add_counts(sums, counts[rows[index]], weights[index])


@kernel_part
def _follow_risk_set(
    counts: np.ndarray,
    rows: np.ndarray,
    leads: np.ndarray,
    changes: np.ndarray,
    is_case: np.ndarray,
    others: np.ndarray,
    tied: np.ndarray,
    found: np.ndarray,
) -> None:
    """By descending lead, people enter with their weight, or leave with its negative."""
    for index in range(len(rows)):
        _look_ahead(counts, rows, index)
        drawn = counts[rows[index]]
        add_counts(others, drawn, changes[index])
        if is_case[index]:
            add_counts(tied, drawn, -changes[index])
        if index + 1 == len(rows) or leads[index + 1] != leads[index]:
            for replicate in range(len(tied)):
                found[0, replicate] += np.float64(tied[replicate]) * others[replicate]
                found[1, replicate] += tied[replicate]
                tied[replicate] = 0


@kernel_part
def _sweep(
    counts: np.ndarray,
    bounds: np.ndarray,
    rows: np.ndarray,
    lead: np.ndarray,
    late: np.ndarray,
    is_case: np.ndarray,
    weights: np.ndarray,
    first_threshold: int,
    allowed: np.ndarray,
    tree: np.ndarray,
    queue: np.ndarray,
    flagged: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> None:
    """A case meets those above it both before and after its group enters, and ties only after.

    Rows that are bound for node 0 wait in the `queue`, to be added four at a time.
    """
    is_flagging, queued, one = True, 0, weights.dtype.type(1)
    for group in range(len(bounds) - 1):
        start, end = bounds[group], bounds[group + 1]
        turns = 1 if end - start == 1 else 2
        for turn in range(turns):
            for index in range(start, end):
                if is_case[index]:
                    queued = _empty(queue, queued, tree[0], counts, one)
                    add_counts(scratch[0], counts[rows[index]], weights[index])
                    _add_pairs(found[0], tree, lead[index], 2 / turns, scratch)
            for index in range(start, start if turn else end):
                _look_ahead(counts, rows, index)
                drawn, weight = counts[rows[index]], weights[index]
                node, other = _index(lead[index]), _index(late[index]) if len(late) else len(tree)
                if node == 0 < other and weight == 1:
                    queued, node = _join(queue, queued, rows[index], tree[0], counts), len(tree)
                if node != other:
                    _enter(tree, node, other, drawn, weight)
                if is_flagging:
                    add_counts(flagged[1 if is_case[index] else 0], drawn, weight)
        if is_flagging and end > first_threshold:
            is_flagging = _accept(flagged[0], flagged[1], allowed, found[1], found[2])


@inlined
def _join(queue: np.ndarray, queued: int, row: int, totals: np.ndarray, counts: np.ndarray) -> int:
    """Gives the new length of the queue, as `_empty` does."""
    queue[queued] = row
    if queued == 3:
        add_four(totals, counts, queue)
    return (queued + 1) & 3


@inlined
def _empty(
    queue: np.ndarray, queued: int, totals: np.ndarray, counts: np.ndarray, one: float
) -> int:
    for place in range(queued):
        add_counts(totals, counts[queue[place]], one)
    return 0


@inner_part
def _enter(tree: np.ndarray, node: int, late: int, drawn: np.ndarray, weight: float) -> None:
    """Adds at one node and subtracts at another. Where their paths join, the two cancel."""
    while node != late:
        if node < late:
            add_counts(tree[node], drawn, weight)
            node = _parent(node, len(tree))
        else:
            add_counts(tree[late], drawn, -weight)
            late = _parent(late, len(tree))


@inlined
def _add_pairs(
    total: np.ndarray, tree: np.ndarray, lead: int, factor: float, scratch: np.ndarray
) -> None:
    """Adds a case's pairs with the people whose lead is smaller. It takes the case's counts in the
    first row of `scratch`, and leaves that empty."""
    node, own, others = lead - 1, scratch[0], scratch[1]
    for replicate in range(len(total)):
        others[replicate] = tree[0, replicate]
    while node > 0:
        for replicate in range(len(total)):
            others[replicate] += tree[node, replicate]
        node -= node & -node
    for replicate in range(len(total)):
        total[replicate] += factor * own[replicate] * others[replicate]
        own[replicate] = 0


@inlined
def _accept(
    controls: np.ndarray,
    cases: np.ndarray,
    allowed: np.ndarray,
    false_positives: np.ndarray,
    detected: np.ndarray,
) -> bool:
    """Lowers the threshold in the replicates that can afford it, and says whether any could."""
    is_any = False
    for r in range(len(allowed)):
        is_affordable = controls[r] <= allowed[r]
        false_positives[r] = max(false_positives[r], is_affordable * np.float64(controls[r]))
        detected[r] = max(detected[r], is_affordable * np.float64(cases[r]))
        is_any |= is_affordable
    return is_any


@kernel_part
def _count_by_person(
    bounds: np.ndarray,
    lead: np.ndarray,
    late: np.ndarray,
    is_case: np.ndarray,
    weights: np.ndarray,
    people: np.ndarray,
    cases: np.ndarray,
    margin: np.ndarray,
) -> None:
    """Each group is paired with those in the trees before it enters them and, if tied, after."""
    all_cases = 0.0
    for group in range(len(bounds) - 1):
        start, end = bounds[group], bounds[group + 1]
        turns = 1 if end - start == 1 else 2
        if turns == 1 and lead[start] == 0 and not len(late):  # often nearly everyone
            margin[start] = all_cases
            people[0] += weights[start]
            continue
        for turn in range(turns):
            for index in range(start, end):
                node = _index(lead[index])
                met = _total_to(cases, _index(late[index])) if len(late) else all_cases
                met -= _total_to(cases, node)
                if is_case[index]:
                    met -= _total_to(people, node - 1)
                margin[index] += met / turns
            for index in range(start, start if turn else end):
                node, weight = _index(lead[index]), weights[index]
                _insert(people, node, weight)
                if len(late):
                    _insert(people, _index(late[index]), -weight)
                if is_case[index]:
                    _insert(cases, node, weight)
                    all_cases += weight


@inner_part
def _look_ahead(counts: np.ndarray, rows: np.ndarray, index: int) -> None:
    if index + _ROWS_AHEAD < len(rows):
        prefetch(counts, rows[index + _ROWS_AHEAD])


@inner_part
def _parent(node: int, size: int) -> int:
    """The next node that holds this one's people, or `size`. Node 0 stands apart."""
    parent = node + (node & -node)
    return parent if node < parent < size else size


@inner_part
def _insert(tree: np.ndarray, node: int, weight: float) -> None:
    while node < len(tree):
        tree[node] += weight
        node = _parent(node, len(tree))


@inner_part
def _total_to(tree: np.ndarray, node: int) -> float:
    total = tree[0]
    while node > 0:
        total += tree[node]
        node -= node & -node
    return total
