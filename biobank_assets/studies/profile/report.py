"""Whether there are clusters, and what the representation goes with."""

from collections.abc import Iterator

from biobank_assets.report.methods import model_method
from biobank_assets.report.results import PublishedResults
from biobank_assets.report.section import Finding, Score, Section
from biobank_assets.report.wording import counted, estimate, in_full, listed, named, named_model
from biobank_assets.studies.profile.figures import FIGURES, PROBES
from biobank_assets.studies.profile.tables import NO_STABLE_CLUSTERS
from biobank_assets.survival.figures import C_BY_ARM, SCAN_FIGURES
from biobank_assets.survival.report import arms, scan_methods

_MOST_LABELS = 3
_WORDS = {
    "autoencoder": "autoencoder",
    "pca": "principal components",
    "isolation_forest": "isolation forest",
    "age": "age alone",
    "covariates": "covariates",
    "inputs": "inputs",
    "embedding": "embedding",
    "deviation": "deviation score",
    "inputs_deviation": "inputs and deviation score",
    "k_means": "k-means",
    "mixture": "Gaussian mixtures",
    "hdbscan": "HDBSCAN",
    "all": "everyone",
    "complete_cases": "complete cases",
}
_CONTROLS = {
    "release": "the release",
    "missingness": "the number of missing values",
    "assay_availability": "the pattern of missing values",
    "depth": "sequencing depth",
}
_SCORES = {
    "deviation": "deviation score (about 1 is usual)",
    "percentile": "its percentile in training",
    "is_unusual": "unusual (95th percentile or above)",
    "driver_1": "largest driver",
    "driver_2": "second driver",
    "driver_3": "third driver",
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
        label = f"“{named(row['label'])}”" + " (an unvalidated proxy)" * row["is_unvalidated"]
        yield (
            f"For the label {label}, a probe of the embedding has an AUROC of "
            f"{estimate(row, 'auroc')}; the raw inputs reach {row['inputs']:.2f}."
        )
    withheld = results.rows(
        """
        SELECT label FROM profile.probes WHERE study = $study
        GROUP BY label HAVING count(auroc) = 0 ORDER BY label
        """,
        study,
    )
    if withheld:
        labels = (f"“{named(row['label'])}”" for row in withheld)
        yield f"The data are too few to probe {listed(labels)}."


def _methods(results: PublishedResults, name: str) -> Iterator[str]:
    yield from model_method(results, name)
    if results.rows("FROM profile.probes WHERE study = $study AND auroc NOT NULL LIMIT 1", name):
        yield (
            "Probes were logistic regressions, fitted on the training people and scored on a "
            "hold-out."
        )
    tried = "SELECT DISTINCT method FROM profile.candidates WHERE study = $study ORDER BY 1"
    if sought := [named_model(row["method"]) for row in results.rows(tried, name)]:
        checked = "SELECT DISTINCT control FROM profile.controls WHERE study = $study ORDER BY 1"
        controls = dict.fromkeys(_control(row["control"]) for row in results.rows(checked, name))
        yield (
            f"Clusters of the embedding were sought by {in_full(sought)}. They were reported only "
            "if they were separate, stable under the bootstrap and stronger than in permuted data"
            + (f", and did not follow {listed(controls, 30, 'or')}." if controls else ".")
        )
    yield from scan_methods(results, name, "autoencoder output")


def _control(name: str) -> str:
    if name.startswith("input "):
        return "the inputs that have few values"
    return _CONTROLS.get(name) or named(name.removeprefix("column "))


SECTION = Section(
    FIGURES + SCAN_FIGURES,
    finding,
    _methods,
    key_figures=(
        PROBES,
        C_BY_ARM,
    ),
    words=_WORDS,
    scores=(Score("|".join(_SCORES), lambda name: _SCORES[name[0]]),),
)
