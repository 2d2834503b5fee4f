"""The list of people who have withdrawn their consent, as a source stores it."""

import hashlib
from collections.abc import Iterable

import polars as pl

WITHDRAWN = "withdrawn"
"""An output of a cohort step, made by `withdrawals`."""


def withdrawals(person_ids: Iterable[str]) -> pl.DataFrame:
    """The people who withdrew their consent, as checksums, so that no stored table lists them."""
    checksums = sorted({hashlib.sha256(person.encode()).hexdigest() for person in person_ids})
    return pl.DataFrame({"sha256": checksums}, schema={"sha256": pl.String})
