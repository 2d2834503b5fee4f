"""What a cohort's source knows about it, beyond the rows."""

from collections.abc import Mapping

import polars as pl

from biobank_assets.cohort.design import SurveyDesign
from biobank_assets.storable import Storable


class TopCode(Storable):
    limit: float
    indicator: str
    """The column that marks the capped rows. It enters every model beside the capped one."""


class OutcomeFacts(Storable):
    """What an outcome is, for wording results and for choosing who is at risk."""

    label: str
    is_death: bool = False
    history: tuple[str, ...] = ()
    """Yes-or-no columns, any of which says that a person had the disease at baseline."""
    at_risk: str | None = None
    """Who alone is followed for it, such as `men`. The cohort's outcomes are restricted so."""

    @property
    def sex(self) -> str | None:
        """The one sex that is at risk, whether or not a condition narrows it further."""
        return {"men": "male", "women": "female"}.get((self.at_risk or "").partition(" ")[0])


class CohortInfo(Storable):
    """Facts that let code downstream treat every cohort alike."""

    is_simulated: bool = False
    is_enriched: bool = False
    """Cases were oversampled, so absolute risks do not describe a population."""
    has_cycles: bool = False
    """Published rows are named by a whole-number id, `cycle` and `is_in_pooled`."""
    covariates: tuple[str, ...] = ()
    """The columns that a study adjusts for unless it names its own."""
    roles: dict[str, str] = {}
    """The column for each of `age`, `sex`, `bmi` and `ethnicity`. A role also names its column."""
    top_codes: dict[str, TopCode] = {}
    units: dict[str, str] = {}
    plausible: dict[str, tuple[float, float]] = {}
    """The window outside which a column's value suggests a coding error."""
    barred: dict[str, str] = {}
    """Columns that are never inputs, each with the reason."""
    identifiers: dict[str, str] = {}
    """Columns that identify people, each with the reason. A modality's name leaves them out."""
    namesakes: dict[str, str] = {}
    """The outcome whose name a column has, by column, for the steps that do not read outcomes."""
    defined_by: dict[str, tuple[str, ...]] = {}
    """For a label, the columns that define it and so cannot predict it. An outcome's are barred."""
    label_rules: dict[str, str] = {}
    """For a label, SQL on its source columns that it must equal wherever both are known."""
    unvalidated: tuple[str, ...] = ()
    """Labels that are heuristic proxies."""
    counts: tuple[str, ...] = ()
    """Modalities that hold counts or relative abundances."""
    all_cause_death: str | None = None
    """The outcome that competes with every other."""
    time_step_years: float = 0.0
    """The resolution of follow-up times: 1/12 for monthly data, 0 for exact times."""
    design: SurveyDesign | None = None
    levels: dict[str, dict[str, str]] = {}
    """For a category that is stored as numbers, the label of each."""
    assay_scales: dict[str, tuple[str, ...]] = {}
    """For a column whose assay has changed, the release with which each of its scales begins."""
    assay_scale: str | None = None
    """The release on whose scale all such columns have been put, if they have been."""
    outcomes: dict[str, OutcomeFacts] = {}
    """The outcomes of which more than the name is known."""
    annotations: dict[str, dict[str, str]] = {}
    """For an analyte, what its vendor says of it: `uniprot`, `gene`, `hmdb`, `pathway` and more."""

    @property
    def is_weighted(self) -> bool:
        return self.design is not None and self.design.is_weighted

    def labels(self) -> list[dict[str, str | None]]:
        """Its rows of meta.labels."""
        labels = {name: own["label"] for name, own in self.annotations.items() if "label" in own}
        columns = (
            {
                "kind": "column",
                "name": name,
                "label": labels.get(name),
                "unit": self.units.get(name),
            }
            for name in sorted({*labels, *self.units})
        )
        outcomes = (
            {"kind": "outcome", "name": name, "label": facts.label, "unit": None}
            for name, facts in self.outcomes.items()
        )
        return [*columns, *outcomes]

    def facts(self, outcome: str) -> OutcomeFacts:
        is_death = outcome == self.all_cause_death
        return self.outcomes.get(outcome) or OutcomeFacts(label=outcome, is_death=is_death)


def top_coded(people: pl.DataFrame, top_codes: Mapping[str, TopCode]) -> pl.DataFrame:
    """People from elsewhere, capped as the cohort's own are, and with the indicators."""
    for name, code in top_codes.items():
        if name in people:
            is_capped = (people[name] >= code.limit).alias(code.indicator)
            people = people.with_columns(is_capped, people[name].clip(upper_bound=code.limit))
    return people
