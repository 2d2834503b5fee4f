"""Columns that a cohort caps, as NHANES does age."""

from collections.abc import Mapping

import polars as pl

from biobank_assets.storable import Storable


class TopCode(Storable):
    limit: float
    indicator: str
    """The column that marks the capped rows. It enters every model beside the capped one."""


def top_coded(people: pl.DataFrame, top_codes: Mapping[str, TopCode]) -> pl.DataFrame:
    """People from elsewhere, capped as the cohort's own are, and with the indicators."""
    for name, code in top_codes.items():
        if name in people:
            is_capped = (people[name] >= code.limit).alias(code.indicator)
            people = people.with_columns(is_capped, people[name].clip(upper_bound=code.limit))
    return people
