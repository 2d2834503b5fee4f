"""The Catalog, indexed once for the look-ups of every study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from biobank_assets.genetics.names import name_key
from biobank_assets.genetics.vocabulary import broad_keys, search_keys

MIN_REPORTED_KEY = 4
"""Shorter names in a study's own words are too often something else: (AA) is also an ancestry."""


@dataclass(frozen=True)
class Catalog:
    """An association counts for one term. Those with two specific terms count for neither: they
    are interactions or adjustments, such as blood pressure allowing for smoking."""

    terms: pl.LazyFrame
    """term, label, and a row for each `key`: that of the id and that of the label."""
    associations: pl.LazyFrame
    """term, variant, neg_log10_p, and the key of the analyte that was `reported`, if any."""
    variants: pl.LazyFrame
    """variant, chromosome, position and genes: one row for each significant variant."""
    gene_traits: pl.LazyFrame
    """gene and term, with the `variant` and `neg_log10_p` of the strongest of their `papers`."""

    @classmethod
    def index(cls, associations: pl.DataFrame, terms: pl.DataFrame) -> Self:
        """From a parsed release."""
        keyed = pl.concat(terms.with_columns(key=name_key(pl.col(c))) for c in ("term", "label"))
        broad = keyed.filter(pl.col("key").is_in(broad_keys()))["term"]
        filed = _filed_under_one_term(associations, broad)
        return cls(
            terms=keyed.unique().sort("term", "key").lazy(),
            associations=_with_reported_analytes(filed, broad),
            variants=_variants(associations.lazy()),
            gene_traits=_gene_traits(filed.lazy()),
        )

    def find_terms(self, names: Sequence[str], chosen: Mapping[str, Sequence[str]]) -> pl.DataFrame:
        """The `term`s and `label`s of each `name`, and whether a term `is_group`."""
        found = search_keys(names, chosen).lazy().join(self.terms, "key")
        once = found.group_by("name", "term", "label").agg(pl.col("is_group").all())
        return once.sort("name", "is_group", "label", "term").collect()

    def find_variants(
        self, analytes: Sequence[str], chosen: Mapping[str, Sequence[str]]
    ) -> pl.DataFrame:
        """The associations of each `analyte`, with the `term` each is under, and `is_group`."""
        terms = self.find_terms(analytes, chosen).lazy().drop("label")
        own_keys = search_keys(analytes, chosen).lazy().filter(~pl.col("is_group"))
        by_term = terms.join(self.associations, "term").drop("reported")
        by_text = own_keys.join(self.associations, left_on="key", right_on="reported").drop("key")
        return pl.concat([by_term, by_text], how="diagonal").rename({"name": "analyte"}).collect()


def _filed_under_one_term(associations: pl.DataFrame, broad: pl.Series) -> pl.DataFrame:
    specific = pl.col("terms").list.filter(~pl.element().is_in(broad.implode())).list.unique()
    return (
        associations.with_columns(specific=specific)
        .filter(pl.col("specific").list.len() <= 1, pl.col("terms").list.len() > 0)
        .with_columns(term=pl.col("specific").list.first().fill_null(pl.col("terms").list.first()))
        .drop("terms", "specific")
    )


def _with_reported_analytes(filed: pl.DataFrame, broad: pl.Series) -> pl.LazyFrame:
    """Under a broad term, the analyte is in the p-value's note, or in the trait or its brackets."""
    texts = ["qualifier", "reported_trait"]
    trait = pl.col("reported_trait")
    candidates = (pl.col("qualifier"), trait.str.extract(r"^[^(]*\((.*)\)$"), trait)
    is_broad = pl.col("term").is_in(broad.implode())
    reported = (
        filed.lazy()
        .filter(is_broad)
        .select("term", *texts)
        .unique()
        .with_columns(reported=pl.concat_list(map(name_key, candidates)))
        .explode("reported")
        .filter(pl.col("reported").str.len_chars() >= MIN_REPORTED_KEY)
    )
    joined = filed.lazy().join(reported, ["term", *texts], "left", nulls_equal=True)
    rows = joined.group_by("term", "reported", "variant").agg(pl.max("neg_log10_p"))
    return rows.sort("term", "reported", "variant")


def _variants(associations: pl.LazyFrame) -> pl.LazyFrame:
    """Rows of one variant agree on its place, and almost always on its genes."""
    genes = pl.col("genes").explode().drop_nulls().unique().sort()
    places = associations.group_by("variant").agg(pl.min("chromosome", "position"), genes)
    return places.sort("variant")


def _gene_traits(filed: pl.LazyFrame) -> pl.LazyFrame:
    pairs = filed.select("term", "variant", "neg_log10_p", "pubmed_id", gene="genes").explode(
        "gene"
    )
    strongest_first = pairs.drop_nulls("gene").sort(
        "neg_log10_p", "variant", descending=[True, False]
    )
    return (
        strongest_first.group_by("gene", "term")
        .agg(pl.first("variant", "neg_log10_p"), papers=pl.col("pubmed_id").n_unique())
        .sort("gene", "term")
    )
