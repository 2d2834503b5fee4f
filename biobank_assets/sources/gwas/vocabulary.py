"""The keys and ids under which the Catalog may know a name."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl
import yaml

from biobank_assets.sources.gwas.names import name_key, name_keys

Annotations = Mapping[str, Mapping[str, str]]
"""As in `CohortInfo`."""

_FAMILIES = {
    "il": "interleukin",
    "fgf": "fibroblast growth factor",
    "gdf": "growth differentiation factor",
    "mmp": "matrix metalloproteinase",
    "ccl": "C-C motif chemokine",
    "cxcl": "C-X-C motif chemokine",
}
"""The stems of gene symbols whose proteins the Catalog's terms spell out."""


@cache
def broad_keys() -> list[str]:
    """The keys of the terms that stand for whole classes of analytes."""
    return name_keys(_vocabulary()["broad"])


def search_keys(
    names: Sequence[str],
    chosen: Mapping[str, Sequence[str]],
    annotations: Annotations | None = None,
) -> pl.DataFrame:
    """Each `name` with its `key`s, and whether a key `is_group`: wider than the name itself.

    An id is keyed like a label. Terms that the user has `chosen` for a name replace the rest.
    """
    spellings = [(n, text) for n in names for text in _spellings(n, (annotations or {}).get(n, {}))]
    given = pl.DataFrame(spellings, {"name": pl.String, "text": pl.String}, orient="row")
    own = given.filter(~pl.col("name").is_in(list(chosen))).select(
        "name", key=name_key(pl.col("text")), is_group=False
    )
    known = own.select("name", synonym="key").join(_synonyms(), "synonym").drop("synonym")
    pairs = [(name, term) for name in names for term in chosen.get(name, ())]
    asked = pl.DataFrame(pairs, {"name": pl.String, "key": pl.String}, orient="row").with_columns(
        name_key(pl.col("key")), is_group=False
    )
    keys = pl.concat([own, known, asked]).filter(pl.col("key") != "")
    return keys.group_by("name", "key").agg(pl.col("is_group").all())


def _spellings(name: str, facts: Mapping[str, str]) -> list[str]:
    """The name, without an assay's id, and a protein's gene symbol and UniProt id."""
    bare = re.sub(r" \((?:OID\d+|\d+-\d+)\)$", "", name)
    symbols = [
        text for fact in ("gene", "uniprot") if re.fullmatch(r"[\w-]+", text := facts.get(fact, ""))
    ]
    families = (re.fullmatch(r"([a-z]+)-?(\d+)", text.lower()) for text in [bare, *symbols])
    symbols += [f"{_FAMILIES[m[1]]} {m[2]}" for m in families if m and m[1] in _FAMILIES]
    return [name, bare, *symbols, *([f"{bare} protein"] if re.fullmatch(r"\w+\d\w*", bare) else [])]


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
