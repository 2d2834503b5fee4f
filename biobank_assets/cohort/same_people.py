"""Record linkage between two cohorts: an id that both have is one person's if the values agree."""

import numpy as np
import polars as pl

_IDS = "person_id", "sample_id"
_MOST_COLUMNS = 200
_MISMATCHED_PAIRS = 20_000
_FALSE_DISCOVERY_RATE = 0.01
_ALIKE_BELOW = 0.15
"""A mean p-value. Strangers average 0.5, and stay above this if both files are sorted by age."""


def same_people(
    our_samples: pl.DataFrame, ours: pl.DataFrame, their_samples: pl.DataFrame, theirs: pl.DataFrame
) -> pl.DataFrame:
    """The rows, `ours` and `theirs`, of the samples that are one person's visit in both cohorts.

    A pair's distance is tested against those of pairs with different ids (a permutation null).
    Some pairs agree on their own. The others count if they agree as a group, as a second run of
    an assay does.
    """
    pairs = _pairs(our_samples, their_samples)
    first = pairs.unique("person_id", keep="first", maintain_order=True)
    rng = np.random.default_rng(0)
    a, b = (rng.integers(len(frame), size=_MISMATCHED_PAIRS) for frame in (ours, theirs))
    differ = np.all([our_samples[k][a] != their_samples[k][b] for k in _IDS], axis=0)
    null = np.sort(_distances(ours, theirs, a[differ], b[differ]))
    null = null[~np.isnan(null)]
    distances = _distances(ours, theirs, first["ours"].to_numpy(), first["theirs"].to_numpy())
    p = (1 + null.searchsorted(distances, "right")) / (1 + len(null))

    ranked = np.sort(p)  # Benjamini-Hochberg
    passed = ranked[ranked <= _FALSE_DISCOVERY_RATE * np.arange(1, len(p) + 1) / len(p)]
    is_same = p <= passed.max(initial=0)
    rest = p[~is_same & ~np.isnan(distances)]
    if len(rest):
        is_clear = is_same.mean() > 0.5 or (0.5 - rest.mean()) * np.sqrt(12 * len(rest)) > 4
        is_same |= is_clear and rest.mean() < _ALIKE_BELOW
    found = pairs.filter(pl.col("person_id").is_in(first["person_id"].filter(is_same).implode()))
    return found.select("ours", "theirs")


def _pairs(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """Candidate pairs (blocking): by sample id if possible, or else by person and visit.

    Only one of the cohorts may say who gave each sample, so either id makes a pair.
    """
    keys = *_IDS, "visit"
    left = theirs.select(keys).with_row_index("theirs")
    right = ours.select(keys).with_row_index("ours")
    pairs = pl.concat(left.join(right, key, coalesce=False) for key in _IDS).unique()
    agrees = [(pl.col(key) == pl.col(f"{key}_right")).cast(pl.Int8) for key in keys[1:]]
    fit = 2 * agrees[0] + agrees[1]
    return pairs.filter(fit == fit.max().over("person_id")).sort("ours", "theirs")


def _distances(
    ours: pl.DataFrame, theirs: pl.DataFrame, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """Gower's distance between rows `a` and `b`, with numbers in SDs. NaN if nothing compares."""
    total, compared = np.zeros((2, len(a)))
    names = [name for name in ours.columns if name in theirs and theirs[name].count()]
    for name in names[:: -(-len(names) // _MOST_COLUMNS) or 1]:
        x, y = ours[name], theirs[name]
        if pl.String in (x.dtype, y.dtype):
            gaps = (x.cast(pl.String)[a] != y.cast(pl.String)[b]).cast(pl.Float64).to_numpy()
        else:
            u, v = (column.cast(pl.Float64).to_numpy() for column in (x, y))
            gaps = np.minimum(np.abs(u[a] - v[b]) / (np.nanstd(u) or 1), 2)
        total += np.nan_to_num(gaps)
        compared += ~np.isnan(gaps)
    return np.divide(total, compared, out=np.full(len(a), np.nan), where=compared > 0)
