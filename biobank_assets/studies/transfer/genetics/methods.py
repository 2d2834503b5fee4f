"""The sentences of a study's methods that describe its genetics."""

from collections.abc import Iterator

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import in_full

_SOURCES = {
    "catalog": "the NHGRI-EBI GWAS Catalog",
    "summary_statistics": "GWAS summary statistics",
    "genotypes": "a GWAS of the source cohort in PLINK 2",
}


def methods(results: PublishedResults, name: str) -> Iterator[str]:
    def distinct(column: str, table: str, condition: str = "true") -> list[str]:
        query = f"SELECT DISTINCT {column} FROM {table} WHERE study = $study AND {condition}"
        return sorted(row[column] for row in results.rows(query, name))

    if sources := distinct("evidence", "genetics.variants"):
        yield (
            "Variants associated with each analyte (p ≤ 5×10⁻⁸) came from "
            f"{in_full(_SOURCES[source] for source in sources)}. Those within 1 Mb of a lead "
            "variant formed a locus."
        )
    if distinct("evidence", "genetics.traits"):
        yield (
            "Other traits that the GWAS Catalog reports at those loci's genes were ranked by a "
            "one-sided Fisher test of enrichment."
        )
    if distinct("evidence", "genetics.validation", "status = 'ok'"):
        yield (
            "Where the source cohort recorded such a trait, the measured analyte was regressed on "
            "it by unweighted least squares, with robust (HC3) errors."
        )
