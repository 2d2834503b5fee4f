"""The other traits of an analyte's genes, ranked by enrichment.

A panel of lipids gives millions of chains, so they are only numbers until they are in order: `a`
for an analyte, `g` for one of its genes, `t` for a trait, `p` for a pair of a gene and a trait in
the Catalog, and `link` for an analyte and a trait.
"""

import polars as pl
from scipy.stats import hypergeom

from biobank_assets.sources.gwas.catalog import Catalog
from biobank_assets.stats.fdr import q_values


def phewas(
    variants: pl.DataFrame, own_terms: pl.DataFrame, catalog: Catalog
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The chains and the traits of each analyte, in order. Its `own_terms` are no traits of it.

    `variants` come by analyte, strongest first.
    """
    pairs = catalog.gene_traits.rename({"variant": "trait_variant"}).collect()
    labels = catalog.terms.select("term", trait="label").unique().collect()
    counted = pairs.group_by("term").agg(catalog_genes=pl.len())
    reported = counted.join(labels, "term").sort("term").with_row_index("t")
    genes = _genes(variants)
    analytes = genes.select("analyte").unique(maintain_order=True).with_row_index("a")
    own = own_terms.join(analytes, "analyte").join(reported, "term")

    chains = _chains(
        genes.with_row_index("g").join(analytes, "analyte"),
        pairs.with_row_index("p").join(reported.select("term", "t"), "term"),
        own,
    )
    traits = (
        _ranked(_shared_loci(chains), own, reported.select("t", "catalog_genes"))
        .join(analytes, "a", maintain_order="left")
        .join(reported.drop("catalog_genes"), "t", maintain_order="left")
    )
    ordered = (
        chains.select("link", "g", "p")
        .join(traits.select("link").with_row_index("row"), "link")
        .sort(_both("row", "g"))
    )
    spelled = [
        traits.select("a", "term", "trait", "trait_rank", "enrichment")[ordered["row"]],
        genes.drop("locus")[ordered["g"]],
        pairs.drop("gene", "term")[ordered["p"]],
    ]
    return pl.concat(spelled, how="horizontal").with_columns(rank=_place()), traits


def _genes(variants: pl.DataFrame) -> pl.DataFrame:
    """Each analyte's genes, with its strongest variant at each, and a number for the locus."""
    return (
        variants.filter("is_used")
        .select("analyte", "lead_variant", "variant", "is_group", "neg_log10_p", gene="genes")
        .explode("gene")
        .drop_nulls("gene")
        .unique(["analyte", "gene"], keep="first", maintain_order=True)
        .rename({"neg_log10_p": "variant_neg_log10_p"})
        .with_columns(locus=pl.struct("analyte", "lead_variant").rank("dense"))
    )


def _chains(genes: pl.DataFrame, pairs: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    gene, link = pl.col("gene").cast(pl.Categorical), _both("a", "t").alias("link")
    return (
        genes.select("a", "g", "locus", gene)
        .join(pairs.select("t", "p", "neg_log10_p", gene), "gene")
        .with_columns(link)
        .join(own.select(link), "link", "anti")
    )


def _shared_loci(chains: pl.DataFrame) -> pl.DataFrame:
    """A locus counts once for a trait, however many genes, variants and papers tie the two."""
    is_new_locus = _both("locus", "t").is_first_distinct()
    links = chains.with_columns(loci=is_new_locus).group_by("link")
    return links.agg(pl.first("a", "t"), pl.sum("loci"), pl.max("neg_log10_p"))


def _ranked(shared: pl.DataFrame, own: pl.DataFrame, reported: pl.DataFrame) -> pl.DataFrame:
    """Traits by how far their share of an analyte's loci exceeds their share of the Catalog.

    The test is Fisher's, one-sided: of all the Catalog's pairs of a gene and a trait, are those
    that stand for the analyte's loci more often this trait's than the rest are?
    """
    left_out = own.group_by("a").agg(own_pairs=pl.sum("catalog_genes"), own_traits=pl.len())
    totals = (
        shared.group_by("a")
        .agg(drawn=pl.sum("loci"), found=pl.len())
        .join(left_out, "a", "left")
        .fill_null(0)
        .with_columns(
            pairs=reported["catalog_genes"].sum() - pl.col("own_pairs"),
            tests=reported.height - pl.col("own_traits"),
        )
    )
    counts = shared.join(reported, "t").join(totals, "a")
    expected = pl.col("catalog_genes").cast(pl.Float64) * pl.col("drawn") / pl.col("pairs")
    # The traits that share no locus were tested too, with a p-value of 1.
    among_all = pl.col("p_value") * pl.col("tests") / pl.col("found")
    return (
        _with_upper_tail(counts)
        .with_columns(expected_loci=expected, enrichment=pl.col("loci") / expected)
        .sort("a", "p_value", -pl.col("enrichment"), -pl.col("neg_log10_p"), "t")
        .with_columns(q_values(among_all, "a"), trait_rank=_place())
    )


def _with_upper_tail(counts: pl.DataFrame) -> pl.DataFrame:
    margins = ["loci", "pairs", "catalog_genes", "drawn"]
    tables = counts.select(margins).unique()
    loci, *totals = (column.cast(pl.Int64).to_numpy() for column in tables)
    tail = pl.Series("p_value", hypergeom.sf(loci - 1, *totals), pl.Float64).clip(0, 1)
    return counts.join(tables.with_columns(tail), margins)


def _both(major: str, minor: str) -> pl.Expr:
    """Two row numbers as one, which sorts and joins several times faster."""
    return pl.col(major).cast(pl.UInt64) * 2**32 + pl.col(minor)


def _place() -> pl.Expr:
    """Counts an analyte's rows, which are together, from 1."""
    row = pl.int_range(pl.len())
    return row + 1 - pl.when(pl.col("a").is_first_distinct()).then(row).forward_fill()
