"""The Catalog, indexed once for the look-ups of every study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from biobank_assets.sources.gwas.names import name_key
from biobank_assets.sources.gwas.parse import Parsed
from biobank_assets.sources.gwas.vocabulary import Annotations, broad_keys, search_keys

MIN_REPORTED_KEY = 4
"""Shorter names in a study's own words are too often something else: (AA) is also an ancestry."""

_OF_PROTEINS = (
    r"(?i)^(\w+ )?(blood |plasma |serum )?protein (biomarker|quantitative trait loci|levels?)"
)
_OF_MANY = rf"{_OF_PROTEINS}|(?i)\b(metabolite|metabolic trait|amino acid|phytosterol)s?( levels)?$"
_UNIPROT = r"\b([OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})\b"
_NO_SYMBOLS = ["aa", "ea", "eas", "eur", "afr", "men", "cis"]
"""What a protein study's note says of its people or its test."""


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
    def index(cls, parsed: Parsed) -> Self:
        terms = parsed.terms.select("term", pl.col("label").fill_null(pl.col("term"))).unique()
        keyed = pl.concat(terms.with_columns(key=name_key(pl.col(c))) for c in ("term", "label"))
        broad = keyed.filter(pl.col("key").is_in(broad_keys()))["term"]
        ordered = parsed.associations.sort("neg_log10_p", descending=True, maintain_order=True)
        filed = ordered.join(_one_term_each(parsed.terms, broad), "terms", maintain_order="left")
        return cls(
            terms=keyed.unique().sort("term", "key").lazy(),
            associations=_with_reported_analytes(filed).lazy(),
            variants=_variants(ordered, parsed.genes).lazy(),
            gene_traits=_gene_traits(filed, parsed.genes).lazy(),
        )

    def find_terms(
        self,
        names: Sequence[str],
        chosen: Mapping[str, Sequence[str]],
        annotations: Annotations | None = None,
    ) -> pl.DataFrame:
        """The `term`s and `label`s of each `name`, and whether a term `is_group`."""
        found = search_keys(names, chosen, annotations).lazy().join(self.terms, "key")
        once = found.group_by("name", "term", "label").agg(pl.col("is_group").all())
        return once.sort("name", "is_group", "label", "term").collect()

    def find_variants(
        self,
        analytes: Sequence[str],
        chosen: Mapping[str, Sequence[str]],
        annotations: Annotations | None = None,
    ) -> pl.DataFrame:
        """The associations of each `analyte`, with the `term` each is under, and `is_group`."""
        terms = self.find_terms(analytes, chosen, annotations).lazy().drop("label")
        own_keys = search_keys(analytes, chosen, annotations).lazy().filter(~pl.col("is_group"))
        by_term = terms.join(self.associations, "term").drop("reported")
        by_text = own_keys.join(self.associations, left_on="key", right_on="reported").drop("key")
        return (
            pl.concat([by_term, by_text], how="diagonal")
            .unique(maintain_order=True)
            .rename({"name": "analyte"})
            .collect()
        )


def _one_term_each(terms: pl.DataFrame, broad: pl.Series) -> pl.DataFrame:
    """The `term` that a cell of `terms` counts for: its only specific one, or else a broad one."""
    marked = terms.with_columns(is_broad=pl.col("term").is_in(broad.implode()))
    single = marked.filter((~pl.col("is_broad")).sum().over("terms") <= 1)
    best = single.sort("is_broad", "term").unique("terms", keep="first")
    return best.select("terms", "is_broad", pl.col("term").cast(pl.Categorical))


def _with_reported_analytes(filed: pl.DataFrame) -> pl.DataFrame:
    """A study of many analytes names each in the p-value's note, or in the trait or its brackets.

    A protein may be named by its gene: `(Leptin, LEP.8484.24.3)`, `LEP protein levels`.
    """
    texts = ["is_broad", "qualifier", "reported_trait"]
    note, trait = (pl.col(name).cast(pl.String) for name in texts[1:])
    is_of_many = pl.col("is_broad") | trait.str.contains(_OF_MANY)
    aptamer = note.str.extract_groups(r"^\((.*), ([\w.-]+?)(?:\.\d+){3}\)$")
    symbols = (
        pl.when(trait.str.contains(_OF_PROTEINS)).then(note).otherwise(None),
        *(aptamer.struct[1].str.split(".").list.get(at, null_on_oob=True) for at in range(3)),
        trait.str.extract(r"(?i)^(?:\w+ )?levels of protein (\S+)$"),
        trait.str.extract(r"^(?:\w+ )?([A-Z][A-Z\d_-]+) protein levels?$"),
        pl.concat_str(note, trait, ignore_nulls=True).str.extract(_UNIPROT),
    )
    words = (note, aptamer.struct[0], trait.str.extract(r"^[^(]*\((.*)\)$"), trait)
    names = (
        pl.when(is_of_many & (key.str.len_chars() >= MIN_REPORTED_KEY)).then(key)
        for key in map(name_key, words)
    )
    reported = (
        filed.select(texts)
        .unique(maintain_order=True)
        .with_columns(reported=pl.concat_list(*names, *map(name_key, symbols)))
        .explode("reported")
        .filter(pl.col("reported").str.len_chars() > 1, ~pl.col("reported").is_in(_NO_SYMBOLS))
        .unique(maintain_order=True)
    )
    rows = filed.select(*texts, "term", "variant", "neg_log10_p")
    joined = rows.join(reported, texts, "left", nulls_equal=True, maintain_order="left_right")
    return joined.drop(texts).cast({"term": pl.String})


def _variants(ordered: pl.DataFrame, genes: pl.DataFrame) -> pl.DataFrame:
    """Each variant's position and genes, from its strongest association."""
    rows = ordered.select("variant", "chromosome", "position", cell="genes")
    lists = genes.group_by(cell="genes").agg(genes="gene")
    firsts = rows.filter(pl.col("variant").is_first_distinct())
    return firsts.join(lists, "cell", "left", maintain_order="left").drop("cell")


def _gene_traits(filed: pl.DataFrame, genes: pl.DataFrame) -> pl.DataFrame:
    rows = filed.select("genes", "term", "pubmed_id").with_row_index("row")
    pairs = (
        rows.join(genes.cast({"gene": pl.Categorical}), "genes", maintain_order="left_right")
        .group_by("gene", "term", maintain_order=True)
        .agg(pl.first("row"), papers=pl.col("pubmed_id").to_physical().n_unique())
    )
    strongest = filed.select("variant", "neg_log10_p")[pairs["row"]]
    return pairs.drop("row").cast({pl.Categorical: pl.String}).hstack(strongest)
