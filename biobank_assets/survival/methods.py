"""What a methods paragraph says of strata, time scales, weights and clusters, from the results."""

from collections.abc import Iterator

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.wording import in_full, named, out_of


def account_methods(results: PublishedResults, name: str, noun: str) -> Iterator[str]:
    """For a scan's arms and the hazard ratio of each `noun`, as far as they were run."""
    arms = _accounts(results, name, "survival.metrics")
    if arms:
        weights = _values(arms, "weight")
        weighting = (
            f"were weighted by {in_full(map(named, weights))}" if weights else "were not weighted"
        )
        clusters = ", and whole clusters were resampled" if _values(arms, "has_clusters") else ""
        yield f"The arms' models and C {weighting}{clusters}."
        if risk_sets := _risk_sets(arms):
            yield f"The arms had {in_full(risk_sets)}, and C compared people within risk sets."
    if ratios := models(results, name, "survival.associations"):
        yield f"Covariate-adjusted hazard ratios per SD of each {noun} came from {ratios}."
        yield from logged(results, name, "survival.associations", "analyte", noun)
        yield _q_values(results, name, noun)


def models(results: PublishedResults, name: str, table: str) -> str | None:
    """The Cox models behind a table's hazard ratios. None if it has none."""
    if not (accounts := _accounts(results, name, table)):
        return None
    parts = ["Efron's ties", *_risk_sets(accounts)]
    if weights := _values(accounts, "weight"):
        parts += [f"survey weights ({in_full(map(named, weights))})", "design-based errors"]
    elif _values(accounts, "has_clusters"):
        parts.append("cluster-robust errors")
    return f"unpenalised Cox models with {in_full(parts)}"


def logged(
    results: PublishedResults, name: str, table: str, column: str, noun: str
) -> Iterator[str]:
    for row in results.rows(
        f"""
        SELECT count(DISTINCT {column}) FILTER (scale = 'log') AS logs,
            count(DISTINCT {column}) FILTER (scale IS NOT NULL) AS every
        FROM {table} WHERE study = $study AND status = 'ok' HAVING logs > 0
        """,
        name,
    ):
        yield f"For {out_of(row['logs'], row['every'], noun)}, the SD was that of the logarithm."


def _q_values(results: PublishedResults, name: str, noun: str) -> str:
    query = "SELECT DISTINCT origin FROM survival.associations WHERE study = $study ORDER BY ALL"
    origins = [row["origin"] for row in results.rows(query, name)]
    apart = f", separately for {in_full(origins)} ratios" if len(origins) > 1 else ""
    family = f"all {noun}s and outcomes{apart}"
    return f"The ratios' q-values were Benjamini and Hochberg's, over {family}."


def _accounts(results: PublishedResults, name: str, table: str) -> list[dict[str, object]]:
    return results.rows(
        f"""
        SELECT DISTINCT time_scale, stratified_by, weight, has_clusters FROM {table}
        WHERE study = $study AND status = 'ok' ORDER BY ALL
        """,
        name,
    )


def _values(accounts: list[dict[str, object]], column: str) -> list[str]:
    listed = (str(row[column]).split(", ") for row in accounts if row[column])
    return list(dict.fromkeys(value for some in listed for value in some))


def _risk_sets(accounts: list[dict[str, object]]) -> list[str]:
    parts = []
    if "age" in _values(accounts, "time_scale"):
        parts.append("age as the time scale (delayed entry)")
    if strata := _values(accounts, "stratified_by"):
        some = "" if len({row["stratified_by"] for row in accounts}) == 1 else " in some models"
        parts.append(f"strata of {in_full(map(named, strata))}{some}")
    return parts
