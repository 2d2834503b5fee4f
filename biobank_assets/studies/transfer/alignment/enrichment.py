"""Whether recovered proteins crowd into gene sets, given which proteins were measured at all."""

from collections.abc import Iterable

import polars as pl
from scipy.stats import hypergeom

from biobank_assets.errors import BiobankError
from biobank_assets.stats.fdr import q_values

FEWEST_MEASURED = 3
"""A set with fewer measured proteins is not tested."""


def enrichment(recovery: pl.DataFrame, gene_sets: pl.DataFrame) -> pl.DataFrame:
    """From one method's rows of alignment.recovery, and the rows that `parse_gmt` gives.

    An analyte's gene is its name, up to any `;`, in any letter case.
    """
    gene = pl.col("analyte").str.split(";").list.first().str.strip_chars().str.to_uppercase()
    genes = recovery.group_by(gene=gene).agg(pl.col("is_recovered").any())
    members = gene_sets.with_columns(pl.col("gene").str.to_uppercase()).unique().join(genes, "gene")
    if members.is_empty():
        raise BiobankError(
            f"No analyte, such as {recovery['analyte'][0]!r}, is named after a gene of the "
            "`gene_sets` file. Name the panel's columns by gene symbol."
        )
    background = members.unique("gene")["is_recovered"]
    measured, recovered = len(background), int(background.sum())
    sets = (
        members.group_by("gene_set")
        .agg(
            pl.col("description").min(),
            recovered_in_set=pl.col("is_recovered").sum().cast(pl.Int64),
            measured_in_set=pl.len(),
            proteins=pl.col("gene").filter("is_recovered").sort().str.join(", "),
        )
        .filter(pl.col("measured_in_set") >= FEWEST_MEASURED)
    )
    found, size = sets["recovered_in_set"], sets["measured_in_set"]
    tested = sets.with_columns(
        recovered=recovered,
        measured=measured,
        fold_enrichment=(found * measured / (size * recovered)).fill_nan(None),
        p_value=hypergeom.sf(found.to_numpy() - 1, measured, size.to_numpy(), recovered).clip(0, 1),
    )
    return tested.with_columns(q_values("p_value")).sort("p_value", "gene_set")


def parse_gmt(lines: Iterable[str], file: str) -> pl.DataFrame:
    """Each line holds a set's name, its description and its genes, separated by tabs."""
    rows = []
    for number, line in enumerate(lines, start=1):
        fields = [field.strip().strip('"') for field in line.split("\t")]
        if any(fields) and len(fields) < 3:
            raise BiobankError(
                f"Line {number} of {file} is not in GMT format: a name, a description and genes, "
                "separated by tabs."
            )
        rows += [(fields[0], fields[1], gene) for gene in fields[2:] if gene]
    schema = dict.fromkeys(("gene_set", "description", "gene"), pl.String)
    return pl.DataFrame(rows, schema, orient="row")
