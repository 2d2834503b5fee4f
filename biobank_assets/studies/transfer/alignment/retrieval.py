"""How well two views of the same samples agree."""

import numpy as np

from biobank_assets.stats.networks import Array

POOL_ROWS = 1000
NEIGHBOURS = 10


def unit(vectors: Array) -> Array:
    """Each row at length 1."""
    return vectors * ((vectors**2).sum(axis=1, keepdims=True) + 1e-12) ** -0.5


def pools(rows: int) -> list[np.ndarray]:
    """The rows, dealt into pools of at most `POOL_ROWS` among which a match is sought."""
    count = -(-rows // POOL_ROWS)
    return [np.arange(start, rows, count) for start in range(count)]


def match_ranks(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Where each query's own candidate ranks in its pool, by cosine. Ties count against it."""
    ranks = np.empty(len(queries), np.int64)
    for pool in pools(len(queries)):
        similarity = unit(queries[pool]) @ unit(candidates[pool]).T
        ranks[pool] = len(pool) - (similarity < np.diag(similarity)[:, None]).sum(axis=1)
    return ranks


def typical_rank(queries: np.ndarray, candidates: np.ndarray) -> float:
    """The geometric mean of the ranks: a smoother guide to tuning than a top-5 share."""
    return float(np.exp(np.log(match_ranks(queries, candidates)).mean()))


def neighbour_overlap(first: np.ndarray, second: np.ndarray) -> float:
    """The share of a sample's nearest `NEIGHBOURS` in one view that are so in the other too."""
    shared = [
        (_is_neighbour(first[pool]) & _is_neighbour(second[pool])).sum(axis=1)
        for pool in pools(len(first))
    ]
    return float(np.concatenate(shared).mean() / NEIGHBOURS)


def _is_neighbour(vectors: np.ndarray) -> np.ndarray:
    similarity = unit(vectors) @ unit(vectors).T
    np.fill_diagonal(similarity, -np.inf)
    nearest = np.argsort(-similarity, axis=1, kind="stable")[:, :NEIGHBOURS]
    is_neighbour = np.zeros(similarity.shape, bool)
    np.put_along_axis(is_neighbour, nearest, True, axis=1)
    return is_neighbour
