"""Groups an analyte's variants into loci, each named by its lead variant."""

from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator

import polars as pl

LOCUS_RADIUS = 1_000_000
MHC = (25_000_000, 34_000_000)
"""On chromosome 6, in either build. Linkage spans all of it, so it is one locus."""


def with_lead_variants(hits: pl.DataFrame) -> pl.DataFrame:
    """Each analyte's variants once, strongest first, with the `lead_variant` of their locus.

    The strongest variant leads, and takes in all within `LOCUS_RADIUS`; then the strongest that is
    left. A variant without a position is in no locus.
    """
    ordered = hits.sort(
        "analyte", "neg_log10_p", "variant", descending=[False, True, False], maintain_order=True
    ).unique(["analyte", "variant"], keep="first", maintain_order=True)
    is_in_mhc = (pl.col("chromosome") == "6") & pl.col("position").is_between(*MHC)
    position = pl.when(is_in_mhc).then(sum(MHC) // 2).otherwise("position")
    places = ordered.select("analyte", "chromosome", position, "variant").iter_rows()
    return ordered.with_columns(pl.Series("lead_variant", list(_leads(places)), pl.String))


def _leads(places: Iterable[tuple[str, str | None, int | None, str]]) -> Iterator[str | None]:
    leads: dict[tuple[str, str], list[tuple[int, int, str]]] = defaultdict(list)
    for rank, (analyte, chromosome, position, variant) in enumerate(places):
        if chromosome is None or position is None:
            yield None
            continue
        known = leads[analyte, chromosome]
        after = bisect(known, (position,))
        neighbours = known[max(after - 1, 0) : after + 1]
        near = [
            (order, lead) for at, order, lead in neighbours if abs(at - position) <= LOCUS_RADIUS
        ]
        if not near:
            insort(known, (position, rank, variant))
        yield min(near)[1] if near else variant
