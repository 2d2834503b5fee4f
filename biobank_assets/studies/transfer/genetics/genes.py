"""The genes of the user's variants. A position is only ever compared with one of its own build."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.gwas.catalog import Catalog
from biobank_assets.sources.gwas.variants import CATALOG_BUILD
from biobank_assets.studies.transfer.genetics.loci import with_lead_variants

PLACE = ["chromosome", "position"]
BIN = 250_000
"""Bases. A place is compared only with the genes that reach into its bin."""
MIN_VARIANTS_TO_JUDGE_BUILD = 3
PROXY_SHARE = 0.8
"""Of the lead's -log10 p. A variant in linkage of r² with the lead keeps about r² of it."""


@dataclass(frozen=True)
class GeneTable:
    """Genes of one build: `gene`, `chromosome`, and an inclusive `start` and `end`."""

    genes: pl.DataFrame
    build: str


def place_variants(hits: pl.DataFrame, catalog: Catalog, table: GeneTable | None) -> pl.DataFrame:
    """The user's hits with their loci and `genes`, and whether a variant `is_used` for its locus.

    A locus can span dozens of genes, so only its lead and the lead's proxies speak for it.
    """
    listed = catalog.variants.join(hits.lazy().select("variant"), "variant", "semi").collect()
    _check_build(hits, listed)
    located = with_lead_variants(_borrow_positions(hits, listed))
    sources = [
        located.join(listed, "variant", "left", maintain_order="left")["genes"],
        _genes_at(located, CATALOG_BUILD, _catalog_genes_by_place(catalog, located)),
    ]
    if table is not None:
        places = located.filter(pl.col("build") == table.build).select(PLACE).drop_nulls().unique()
        sources.append(_genes_at(located, table.build, nearest_genes(places, table.genes)))
    first_found = pl.coalesce(pl.when(genes.list.len() > 0).then(genes) for genes in sources)
    lead = pl.max("neg_log10_p").over("analyte", "lead_variant")
    is_proxy = pl.col("lead_variant").is_not_null() & (pl.col("neg_log10_p") >= PROXY_SHARE * lead)
    return located.with_columns(genes=first_found, is_used=is_proxy)


def nearest_genes(places: pl.DataFrame, genes: pl.DataFrame) -> pl.DataFrame:
    """By the Catalog's rule: the `genes` that cover each place, or else the one on either side."""
    position, start, end = map(pl.col, ("position", "start", "end"))
    binned = genes.with_columns(bin=pl.int_ranges(start // BIN, end // BIN + 1)).explode("bin")
    covering = (
        places.with_columns(bin=position // BIN)
        .join(binned, ["chromosome", "bin"])
        .filter(position.is_between(start, end))
        .select(*PLACE, "gene")
    )
    between = places.join(covering, PLACE, "anti").sort("position")
    sides: dict[Literal["backward", "forward"], str] = {"backward": "end", "forward": "start"}
    flanking = [
        between.join_asof(
            genes.sort(edge, "gene"),
            left_on="position",
            right_on=edge,
            by="chromosome",
            strategy=direction,
            check_sortedness=False,
        ).select(*PLACE, "gene")
        for direction, edge in sides.items()
    ]
    found = pl.concat([covering, *flanking]).drop_nulls()
    return found.group_by(PLACE).agg(genes=pl.col("gene").unique().sort())


def _borrow_positions(hits: pl.DataFrame, listed: pl.DataFrame) -> pl.DataFrame:
    """An analyte that has no positions at all takes the Catalog's, by rsID."""
    has_none = pl.col("position").is_null().all().over("analyte")
    borrowed = hits.filter(has_none).drop(PLACE).join(listed.drop("genes"), "variant", "left")
    build = pl.when(pl.col("position").is_not_null()).then(pl.lit(CATALOG_BUILD))
    return pl.concat([hits.filter(~has_none), borrowed.with_columns(build=build)], how="diagonal")


def _catalog_genes_by_place(catalog: Catalog, variants: pl.DataFrame) -> pl.DataFrame:
    single = catalog.variants.filter(~pl.col("variant").str.contains("[;,]"))
    there = single.join(variants.lazy().select(PLACE), PLACE, "semi", maintain_order="left")
    return there.group_by(PLACE).agg(pl.first("genes")).collect()


def _genes_at(variants: pl.DataFrame, build: str, by_place: pl.DataFrame) -> pl.Series:
    of_build = by_place.with_columns(build=pl.lit(build))
    return variants.join(of_build, [*PLACE, "build"], "left", maintain_order="left")["genes"]


def _check_build(hits: pl.DataFrame, listed: pl.DataFrame) -> None:
    """The variants that the Catalog also lists show whether a stated build can be right."""
    shared = (
        hits.drop_nulls("build").join(listed, "variant").drop_nulls(["position", "position_right"])
    )
    agrees = (pl.col("position") - pl.col("position_right")).abs() <= 1
    files = shared.group_by("file", "build").agg(agree=agrees.sum(), total=pl.len()).sort("file")
    for file, build, agree, total in files.iter_rows():
        is_wrong = agree < total / 2 if build == CATALOG_BUILD else agree == total
        if is_wrong and total >= MIN_VARIANTS_TO_JUDGE_BUILD:
            raise BiobankError(
                f"{file} is said to be {build}, but of its {total} variants that the Catalog "
                f"lists, {agree} are at their {CATALOG_BUILD} positions. Correct its `build`."
            )
