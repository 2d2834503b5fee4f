"""Whether there are clusters, and what the representation goes with."""

from collections.abc import Iterator

from biobank_assets.report.findings.finding import Finding
from biobank_assets.report.findings.survival import arms
from biobank_assets.report.results import Results
from biobank_assets.report.wording import counted, estimate, listed, named
from biobank_assets.tables.profile import NO_STABLE_CLUSTERS

_MOST_LABELS = 3


def finding(results: Results, study: str) -> Finding | None:
    searches = results.rows(
        "FROM profile.clusterings WHERE study = $study AND analysis = 'all'", study
    )
    probes = list(_probes(results, study))
    details = [*probes, *arms(results, study)]
    caveat = "Probes are associations at the time of the sample, never a risk." if probes else ""
    if not searches:
        return (
            Finding("The search for clusters has no result.", details, caveat) if details else None
        )
    search = searches[0]
    people = counted(search["n"], "person", "people")
    if search["status"] == "ok":
        return Finding(f"{people} fall into {search['clusters']} stable clusters.", details, caveat)
    why = [search["reason"]] if search["reason"] else []
    headline = f"There are no stable clusters among {people}."
    if search["status"] != NO_STABLE_CLUSTERS:
        headline = f"Clusters could not be sought: {search['status']}."
    return Finding(headline, why + details, caveat)


def _probes(results: Results, study: str) -> Iterator[str]:
    rows = results.rows(
        """
        SELECT label, own.is_unvalidated, own.auroc, own.auroc_ci_low AS ci_low,
            own.auroc_ci_high AS ci_high, inputs.auroc AS inputs
        FROM profile.probes AS own
        JOIN profile.probes AS inputs USING (study, label)
        WHERE study = $study AND own.representation = 'autoencoder' AND own.auroc IS NOT NULL
            AND inputs.representation = 'inputs' AND inputs.auroc IS NOT NULL
        ORDER BY own.is_unvalidated, own.cases DESC, label
        """,
        study,
    )
    for row in rows[:_MOST_LABELS]:
        label = named(row["label"]) + " (an unvalidated proxy)" * row["is_unvalidated"]
        yield (
            f"As a probe of {label}, the embedding has an AUROC of {estimate(row, 'auroc')}; the "
            f"raw inputs reach {row['inputs']:.2f}."
        )
    withheld = results.rows(
        """
        SELECT label FROM profile.probes WHERE study = $study
        GROUP BY label HAVING count(auroc) = 0 ORDER BY label
        """,
        study,
    )
    if withheld:
        yield f"The data are too few to probe {listed(named(row['label']) for row in withheld)}."
