"""The other traits of an analyte's genes, ranked by enrichment."""

import polars as pl
from scipy.stats import hypergeom

from biobank_assets.genetics.catalog import Catalog
from biobank_assets.learning.fdr import q_values


def trace(variants: pl.DataFrame, own_terms: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """A row for each analyte, gene, and trait of that gene that is not one of its `own_terms`."""
    genes = (
        variants.lazy()
        .filter("is_used")
        .select("analyte", "lead_variant", "variant", "is_group", "neg_log10_p", gene="genes")
        .explode("gene")
        .drop_nulls("gene")
        .unique(["analyte", "gene"], keep="first")
        .rename({"neg_log10_p": "variant_neg_log10_p"})
    )
    traits = catalog.gene_traits.rename({"variant": "trait_variant"})
    return genes.join(traits, "gene").join(own_terms.lazy(), ["analyte", "term"], "anti").collect()


def rank_traits(chains: pl.DataFrame, own_terms: pl.DataFrame, catalog: Catalog) -> pl.DataFrame:
    """Each analyte's traits, by how far their share of its loci exceeds their share of the Catalog.

    A locus counts once for a trait, however many genes, variants and papers tie the two. The test
    is Fisher's, one-sided: of all the Catalog's pairs of a gene and a trait, are those that stand
    for the analyte's loci more often this trait's than the rest are?
    """
    reported = catalog.gene_traits.group_by("term").agg(catalog_genes=pl.len()).collect()
    left_out = own_terms.join(reported, "term").group_by("analyte")
    universe = left_out.agg(own_pairs=pl.sum("catalog_genes"), own_traits=pl.len())
    pairs = reported["catalog_genes"].sum() - pl.col("own_pairs").fill_null(0)
    counts = (
        chains.group_by("analyte", "term")
        .agg(pl.max("neg_log10_p"), loci=pl.col("lead_variant").n_unique())
        .join(reported, "term")
        .join(universe, "analyte", "left")
        .with_columns(pairs=pairs, drawn=pl.sum("loci").over("analyte"))
    )
    expected = pl.col("catalog_genes").cast(pl.Float64) * pl.col("drawn") / pl.col("pairs")
    tests = reported.height - pl.col("own_traits").fill_null(0)
    # The traits that share no locus were tested too, with a p-value of 1.
    among_all = pl.col("p_value") * tests / pl.len().over("analyte")
    return (
        _with_upper_tail(counts)
        .with_columns(
            expected_loci=expected, enrichment=pl.col("loci") / expected, scaled=among_all
        )
        .with_columns(q_values("scaled", "analyte"))
        .sort(
            ["analyte", "p_value", "enrichment", "neg_log10_p", "term"],
            descending=[False, False, True, True, False],
        )
        .with_columns(trait_rank=pl.int_range(1, pl.len() + 1).over("analyte"))
    )


def _with_upper_tail(counts: pl.DataFrame) -> pl.DataFrame:
    margins = ["loci", "pairs", "catalog_genes", "drawn"]
    tables = counts.select(margins).unique()
    loci, *totals = (column.cast(pl.Int64).to_numpy() for column in tables)
    tail = pl.Series("p_value", hypergeom.sf(loci - 1, *totals), pl.Float64).clip(0, 1)
    return counts.join(tables.with_columns(tail), margins)
