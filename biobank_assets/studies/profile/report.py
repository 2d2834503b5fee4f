"""Whether there are clusters, and what the representation goes with."""

from collections.abc import Iterator

from biobank_assets.report.results import PublishedResults
from biobank_assets.report.section import Finding, Section
from biobank_assets.report.wording import counted, estimate, in_full, listed, named
from biobank_assets.studies.profile.figures import FIGURES, PROBES
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets.studies.profile.tables import NO_STABLE_CLUSTERS
from biobank_assets.survival.figures import C_BY_ARM, SCAN_FIGURES
from biobank_assets.survival.report import arms, scan_methods

_MOST_LABELS = 3
_WORDS = {
    "autoencoder": "Autoencoder",
    "pca": "Principal components",
    "isolation_forest": "Isolation forest",
    "age": "Age alone",
    "covariates": "Covariates",
    "inputs": "Inputs",
    "embedding": "Embedding",
    "deviation": "Deviation score",
    "inputs_deviation": "Inputs and deviation score",
}


def finding(results: PublishedResults, study: str) -> Finding | None:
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
    if search["n"] is None:
        return Finding("The people are too few to describe.", details, caveat)
    people = counted(search["n"], "person", "people")
    if search["status"] == "ok":
        return Finding(f"{people} fall into {search['clusters']} stable clusters.", details, caveat)
    why = [search["reason"]] if search["reason"] else []
    headline = f"There are no stable clusters among {people}."
    if search["status"] != NO_STABLE_CLUSTERS:
        headline = f"Clusters could not be sought: {search['status']}."
    return Finding(headline, why + details, caveat)


def _probes(results: PublishedResults, study: str) -> Iterator[str]:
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


def _methods(results: PublishedResults, name: str, study: ProfileStudy) -> Iterator[str]:
    controls = in_full(["the release", "missing values", "age", "sex", *study.controls])
    yield (
        f"An autoencoder of the inputs, with at most {study.latent} dimensions, was "
        "trained without labels. Probes were logistic regressions, fitted on the training people "
        "and scored on a hold-out. Clusters were reported only if they were separate, stable under "
        f"the bootstrap, stronger than in permuted data, and did not follow {controls}."
    )
    yield from scan_methods(results, name, study)


SECTION = Section(
    FIGURES + SCAN_FIGURES,
    finding,
    _methods,
    key_figures=(
        PROBES,
        C_BY_ARM,
    ),
    words=_WORDS,
)
