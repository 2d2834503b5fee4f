"""The keys and ids under which the Catalog may know a name."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl
import yaml

from biobank_assets.sources.gwas.names import name_key, name_keys


@cache
def broad_keys() -> list[str]:
    """The keys of the terms that stand for whole classes of analytes."""
    return name_keys(_vocabulary()["broad"])


def search_keys(names: Sequence[str], chosen: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """Each `name` with its `key`s, and whether a key `is_group`: wider than the name itself.

    An id is keyed like a label. Terms that the user has `chosen` for a name replace the rest.
    """
    given = pl.DataFrame({"name": list(names)}, {"name": pl.String})
    own = given.filter(~pl.col("name").is_in(list(chosen))).with_columns(
        key=name_key(pl.col("name")), is_group=False
    )
    known = own.select("name", synonym="key").join(_synonyms(), "synonym").drop("synonym")
    pairs = [(name, term) for name in names for term in chosen.get(name, ())]
    asked = pl.DataFrame(pairs, {"name": pl.String, "key": pl.String}, orient="row").with_columns(
        name_key(pl.col("key")), is_group=False
    )
    keys = pl.concat([own, known, asked]).filter(pl.col("key") != "")
    return keys.group_by("name", "key").agg(pl.col("is_group").all())


@cache
def _synonyms() -> pl.DataFrame:
    rows = [
        (synonym, text, field == "group")
        for entry in _vocabulary()["entries"]
        for synonym in entry["names"]
        for field, texts in entry.items()
        for text in texts
    ]
    table = pl.DataFrame(rows, ["synonym", "key", "is_group"], orient="row")
    return table.with_columns(name_key(pl.col("synonym")), name_key(pl.col("key")))


@cache
def _vocabulary() -> dict[str, Any]:
    return yaml.safe_load(
        files("biobank_assets.sources.gwas").joinpath("vocabulary.yaml").read_bytes()
    )
