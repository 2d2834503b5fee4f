"""The whole look-up: from a panel's variants to the tables of the `genetics` schema."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from biobank_assets.sources.gwas.catalog import Catalog
from biobank_assets.sources.gwas.variants import CATALOG_BUILD
from biobank_assets.sources.gwas.vocabulary import Annotations
from biobank_assets.studies.transfer.genetics.loci import with_lead_variants
from biobank_assets.studies.transfer.genetics.phewas import phewas


@dataclass(frozen=True)
class Findings:
    """The rows of `genetics.analytes`, `variants`, `phewas` and `traits`."""

    analytes: pl.DataFrame
    variants: pl.DataFrame
    phewas: pl.DataFrame
    traits: pl.DataFrame


def look_up(
    analytes: Sequence[str],
    catalog: Catalog,
    chosen: Mapping[str, Sequence[str]],
    variants: pl.DataFrame | None = None,
    annotations: Annotations | None = None,
) -> Findings:
    """Follows the user's placed `variants`, or else those that the Catalog has for each analyte."""
    terms = catalog.find_terms(analytes, chosen, annotations).rename({"name": "analyte"})
    reported = catalog.find_variants(analytes, chosen, annotations)
    # Finding an analyte again at its own genes says nothing, under whichever term it was filed.
    own_terms = pl.concat(rows.select("analyte", "term") for rows in (terms, reported)).unique()
    placed = (
        _place(reported, catalog) if variants is None else variants.with_columns(is_group=False)
    )

    chains, traits = phewas(placed, own_terms, catalog)
    return Findings(
        analytes=_progress(analytes, terms, placed, needs_term=variants is None),
        variants=placed.with_columns(
            is_lead=pl.col("variant").eq_missing(pl.col("lead_variant")),
            genes=pl.col("genes").list.join(", ").replace("", None),
        ),
        phewas=chains,
        traits=traits,
    )


def _place(reported: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """Each of the Catalog's variants was the lead of some study, so all of them name genes."""
    by_variant = reported.group_by("analyte", "variant").agg(
        # The analyte's own result outranks a stronger one of its group.
        pl.col("neg_log10_p").filter(pl.col("is_group") == pl.col("is_group").all()).max(),
        pl.col("is_group").all(),
    )
    placed = with_lead_variants(by_variant.lazy().join(catalog.variants, "variant").collect())
    return placed.with_columns(
        build=pl.lit(CATALOG_BUILD), is_used=pl.col("lead_variant").is_not_null()
    )


def _progress(
    analytes: Sequence[str], terms: pl.DataFrame, variants: pl.DataFrame, *, needs_term: bool
) -> pl.DataFrame:
    label = pl.when("is_group").then(pl.col("label") + " (group)").otherwise("label")
    matched = terms.group_by("analyte").agg(terms=label.str.join("; "))
    counts = variants.group_by("analyte").agg(
        variants=pl.len(),
        loci=pl.col("lead_variant").drop_nulls().n_unique(),
        genes=pl.col("genes").filter("is_used").explode().drop_nulls().n_unique(),
    )
    status = (
        pl.when(pl.col("genes") > 0)
        .then(pl.lit("ok"))
        .when(pl.col("variants") > 0)
        .then(pl.lit("no gene"))
        .when(pl.col("terms").is_null() & needs_term)
        .then(pl.lit("name matches nothing"))
        .otherwise(pl.lit("no significant variant"))
    )
    return (
        pl.DataFrame({"analyte": list(analytes)}, {"analyte": pl.String})
        .join(matched, "analyte", "left", maintain_order="left")
        .join(counts, "analyte", "left", maintain_order="left")
        .with_columns(pl.col("variants", "loci", "genes").fill_null(0))
        .with_columns(status=status)
    )
