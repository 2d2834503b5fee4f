"""Keeps one taxonomic rank of a table that counts each read at several."""

import re
from collections import defaultdict
from collections.abc import Callable

import polars as pl

from biobank_assets.errors import BiobankError

RANKS = {
    "k": "kingdom",
    "p": "phylum",
    "c": "class",
    "o": "order",
    "f": "family",
    "g": "genus",
    "s": "species",
    "t": "strain",
}
_ORDER = list(RANKS.values())


def rank_of(name: str) -> str | None:
    """By the last prefix, such as `g__`, or else by the length of a lineage."""
    if prefixes := re.findall(r"(?:^|[|;. ])([dkpcofgst])__", name):
        return RANKS.get(prefixes[-1], "kingdom")
    parts = re.split("[|;]", name.rstrip("|; "))
    is_lineage = parts[0] in ("Bacteria", "Archaea", "Eukaryota", "Viruses") and len(parts) <= 8
    return _ORDER[len(parts) - 1] if is_lineage else None


def of_one_rank(
    counts: pl.DataFrame, rank: str | None, notice: Callable[[str], None]
) -> pl.DataFrame:
    """The columns of `rank`. By default all, or of nested ranks species or else the finest."""
    columns = defaultdict(list)
    for name in counts.columns:
        columns[rank_of(name)].append(name)
    present = [name for name in _ORDER if name in columns]
    if rank is not None and rank not in present:
        raise BiobankError(
            f"No taxon is of the `rank` {rank}. There are: {', '.join(present) or 'none'}."
        )
    if rank is None:
        if len(present) < 2:
            return counts
        finest = "species" if "species" in present else present[-1]
        totals = {
            name: pl.DataFrame([counts[c] for c in columns[name]]).sum_horizontal()
            for name in present
        }
        own = totals.pop(finest)
        # Where a short lineage only stands for what was not classified further, it is the smaller.
        if not any((total >= 0.98 * own).sum() > 0.9 * len(own) for total in totals.values()):
            return counts
        rank = finest
        notice(f"holds {len(present)} taxonomic ranks, and {rank} is read. Set `rank` for another.")
    return counts.select(pl.selectors.by_name(columns[rank]))
