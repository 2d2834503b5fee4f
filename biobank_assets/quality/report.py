"""What a cohort holds."""

from biobank_assets.quality.figures import FIGURES
from biobank_assets.report.results import PublishedResults
from biobank_assets.report.section import Finding, Section
from biobank_assets.report.wording import counted, listed


def finding(results: PublishedResults, cohort: str) -> Finding | None:
    releases = results.rows(
        """
        SELECT release, max(samples) AS samples FROM reliability.columns
        WHERE cohort = $cohort GROUP BY release ORDER BY release
        """,
        cohort,
    )
    if not releases:
        return None
    sizes = [row["samples"] for row in releases]
    if None in sizes:
        return Finding(f"{counted(len(sizes), 'release')}, of which some are too small to count.")
    # Releases can hold the same people, so they are not added up.
    headline = (
        f"{counted(sizes[0], 'sample')} are studied."
        if len(sizes) == 1
        else f"{len(sizes)} releases, of {min(sizes):,} to {max(sizes):,} studied samples each."
    )
    grades = results.rows(
        """
        SELECT grade, count(*) AS columns FROM reliability.inputs
        WHERE cohort = $cohort GROUP BY grade ORDER BY columns DESC, grade
        """,
        cohort,
    )
    graded = listed(f"{row['columns']:,} {row['grade']}" for row in grades)
    return Finding(headline, [f"Its columns, graded as inputs: {graded}."] if grades else [])


SECTION = Section(FIGURES, finding)
