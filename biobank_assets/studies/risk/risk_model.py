"""The stored risk model: for each outcome, the selected equation and the horizons it answers."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np
import polars as pl

from biobank_assets.cohort.info import OutcomeFacts
from biobank_assets.errors import did_you_mean
from biobank_assets.report.wording import in_full, in_years, mid_sentence
from biobank_assets.stats.gate import OK
from biobank_assets.stats.preprocess import has_enough_inputs
from biobank_assets.storable import Storable
from biobank_assets.studies.card import ModelCard, StudyModel
from biobank_assets.studies.predictions import Prediction, Score
from biobank_assets.studies.risk.equation import Equation, time_grid
from biobank_assets.studies.risk.history import PERSON, History
from biobank_assets.studies.risk.people import RiskSchema
from biobank_assets.studies.risk.settings import RiskStudy
from biobank_assets.studies.risk.tables import COX, SELECTED, TEMPORAL
from biobank_assets.studies.weights import constant_row, weight_rows
from biobank_assets.tables.sentences import without_small_cells

LACKS_INPUTS = "lacks over half the inputs"
NOT_AT_RISK = "not of the sex that is at risk"

_CARD_METRICS = {
    "auroc": "AUROC",
    "brier": "Brier score",
    "calibration_slope": "calibration slope",
    "observed_to_expected": "observed / expected",
}


class DiseaseModel(Storable):
    disease: str
    statuses: tuple[tuple[float, str], ...]
    """Each horizon, with `ok` or why it abstains."""
    method: str | None
    equation: Equation | None
    """None if every horizon abstains."""
    only_sex: str | None = None
    cox: Equation | None = None
    """The linear candidate, whether or not it was selected."""

    def exported(self, smallest: int) -> Self:
        statuses = tuple((h, without_small_cells(status, smallest)) for h, status in self.statuses)
        return super().exported(smallest).model_copy(update={"statuses": statuses})

    def weights(self) -> Iterator[pl.DataFrame]:
        """The Cox model's log hazard ratios and baseline, for each cause."""
        if self.cox is None:
            return
        has_trees = self.equation and any(h.trees and h.trees.text for h in self.equation.hazards)
        is_selected = pl.lit(self.method == COX or not (has_trees or self.method == TEMPORAL))
        grid, name = time_grid(self.cox.horizons), self.disease
        for cause, hazard in zip(("event", "competing"), self.cox.hazards, strict=False):
            rows = [weight_rows(self.cox.preprocessor, hazard.coef, target=name, cause=cause)]
            for years in self.cox.horizons:
                accrued = (
                    f"(cumulative hazard at {years:g} years)",
                    hazard.baseline[grid <= years].sum(),
                )
                rows.append(constant_row(*accrued, target=name, cause=f"{cause} baseline"))
            yield pl.concat(rows).with_columns(is_selected=is_selected)

    def score(
        self, inputs: pl.DataFrame, is_measured: pl.Series, sex: str | None
    ) -> list[pl.Series]:
        """For each horizon, a column of risks and one that says why a risk is null."""
        risks = iter(self.equation.risks(inputs).T if self.equation else ())
        own = pl.Series([LACKS_INPUTS, OK]).gather(is_measured.cast(pl.UInt8))
        if sex and self.only_sex:
            own = own.set(inputs[sex].cast(pl.String).ne_missing(self.only_sex), NOT_AT_RISK)
        columns = []
        for horizon, status in self.statuses:
            risk = pl.Series(next(risks) if status == OK else np.full(inputs.height, np.nan))
            reasons = own if status == OK else pl.repeat(status, len(own), eager=True)
            columns += [
                risk.fill_nan(None).set(own != OK, None).alias(f"{self.disease}_risk_{horizon:g}y"),
                reasons.alias(f"{self.disease}_status_{horizon:g}y"),
            ]
        return columns

    def drivers(self, inputs: pl.DataFrame, layout: RiskSchema) -> pl.DataFrame:
        """What each input, with its history, adds to the log hazard of the outcome."""
        totals = {item.name: np.zeros(inputs.height) for item in layout.inputs}
        if self.equation:
            behind = layout.history.sources if layout.history else {}
            by_feature = self.equation.contributions(inputs).T
            for source, values in zip(self.equation.preprocessor.sources, by_feature, strict=True):
                totals[behind.get(source, source)] += values
        return pl.DataFrame(totals)


class RiskModel(StudyModel):
    driver_unit: ClassVar[str] = "log hazard ratio"

    layout: RiskSchema
    diseases: tuple[DiseaseModel, ...]
    """The first is the one that `drivers` explains."""

    @classmethod
    def of(
        cls,
        diseases: Sequence[DiseaseModel],
        layout: RiskSchema,
        study: RiskStudy,
        horizons: pl.DataFrame,
        training_rows: int,
        data_fingerprint: str,
    ) -> Self:
        """`horizons` has the study's rows of `survival.horizons`."""
        order = [*(study.outcomes or ()), *layout.competing, *(d.disease for d in diseases)]
        diseases = sorted(diseases, key=lambda d: (d.equation is None, order.index(d.disease)))
        methods = ", ".join(f"{d.method} for {d.disease}" for d in diseases if d.method)
        given = {years for d in diseases for years, status in d.statuses if status == OK}
        years = in_years(*sorted(given or study.horizons))
        card = ModelCard(
            kind=study.kind,
            method=f"Cause-specific hazards: {methods or 'none could be fitted'}",
            summary=f"The chance of each outcome within {years}: "
            f"{_meanings(diseases, layout)}. Its drivers are those of {diseases[0].disease}.",
            claim="future risk",
            cohort=study.cohort,
            inputs=layout.inputs,
            libraries=layout.libraries,
            weight=layout.weight,
            seed=study.seed,
            metrics={
                f"{row['disease']} at {in_years(row['horizon_years'])}: {title}": row[column]
                for row in horizons.filter(model=SELECTED).iter_rows(named=True)
                for column, title in _CARD_METRICS.items()
                if row[column] is not None
            },
            limits=_limits(diseases, layout, study),
            training_rows=training_rows,
            data_fingerprint=data_fingerprint,
        )
        return cls(card=card, layout=layout, diseases=tuple(diseases))

    def score(self, people: pl.DataFrame) -> pl.DataFrame:
        inputs, is_measured = self._inputs(people), self._is_measured(people)
        columns = [
            column
            for d in self.diseases
            for column in d.score(inputs, is_measured, self.layout.sex)
        ]
        return pl.DataFrame(
            columns + ([self._history.visits_so_far(people)] if self._history else [])
        )

    def drivers(self, people: pl.DataFrame) -> pl.DataFrame:
        first = self.diseases[0]
        is_scored = self._is_measured(people) & (first.equation is not None)
        drivers = first.drivers(self._inputs(people), self.layout)
        return drivers.select(pl.when(is_scored).then(pl.all()).name.keep())

    def predictions(self, people: pl.DataFrame) -> list[Prediction]:
        scores = self.score(people)
        found: list[Prediction] = []
        for name, equation in ((model.disease, model.equation) for model in self.diseases):
            if equation:
                risks = {h: scores[f"{name}_risk_{h:g}y"].to_numpy() for h in equation.horizons}
                competes = bool(set(self.layout.competing) - {name})
                found.append(Score(risks[max(risks)], name, risks=risks, has_competing=competes))
        return found

    def weights(self) -> pl.DataFrame | None:
        linear = [rows for model in self.diseases for rows in model.weights()]
        return pl.concat(linear) if linear else None

    def abstentions(self) -> dict[str, str]:
        return {risk: status for risk, status in _statuses(self.diseases).items() if status != OK}

    def refusals(self, disease: str | None, horizon_years: float | None) -> dict[str, str]:
        names = [model.disease for model in self.diseases]
        if disease is not None and disease not in names:
            return {disease: f"not an outcome of the study. {did_you_mean(disease, names)}"}
        if asked := _statuses(self.diseases, disease, horizon_years):
            return {} if OK in asked.values() else asked
        years = ", ".join(f"{horizon:g}" for horizon, _ in self.diseases[0].statuses)
        return {f"{horizon_years:g} years": f"not a horizon of the study, which has {years}"}

    def visit_columns(self) -> tuple[str, ...]:
        return (PERSON, self._history.clock) if self._history else ()

    @property
    def _history(self) -> History | None:
        return self.layout.history if any(d.method == TEMPORAL for d in self.diseases) else None

    def _inputs(self, people: pl.DataFrame) -> pl.DataFrame:
        return self._history.extend(people) if self._history else people

    def _is_measured(self, people: pl.DataFrame) -> pl.Series:
        return has_enough_inputs(pl.DataFrame([people[name] for name in self.layout.required]))


def _meanings(diseases: Sequence[DiseaseModel], layout: RiskSchema) -> str:
    """The outcomes, grouped by who their risk is for."""
    groups: dict[str, list[str]] = {}
    for name in (model.disease for model in diseases):
        facts = layout.facts.get(name) or OutcomeFacts(label=name)
        whom = ", for someone in whom it has not yet occurred" * (not facts.is_death)
        if name in layout.without_history:
            whom = ", for someone with no history of the disease"
        elif facts.is_death and facts.history:
            whom = ", whether or not the person has the disease"
        among = f", among {facts.at_risk}" if facts.at_risk else ""
        groups.setdefault(whom + among, []).append(mid_sentence(facts.label))
    return "; ".join(in_full(labels) + whom for whom, labels in groups.items())


def _statuses(
    diseases: Sequence[DiseaseModel], disease: str | None = None, years: float | None = None
) -> dict[str, str]:
    return {
        f"{model.disease} at {in_years(horizon)}": status
        for model in diseases
        for horizon, status in model.statuses
        if disease in (None, model.disease) and years in (None, horizon)
    }


def _limits(
    diseases: Sequence[DiseaseModel], layout: RiskSchema, study: RiskStudy
) -> tuple[str, ...]:
    days, clock = study.endpoint_rules.exclude_days, layout.history and layout.history.clock
    weighted = f"weighted by {layout.weight}" if layout.weight else "without survey weights"
    limits = {
        f"The risks are those of the cohort's people and years, {weighted}. Validate them before "
        "use elsewhere.": True,
        "It predicts, and does not explain: changing an input need not change the risk.": True,
        "Among people of like risk, censoring is taken to be unrelated to the outcome.": True,
        "Each outcome is fitted apart, so the risks of causes need not add up to that of their "
        "total.": len(diseases) > 1,
        "With no competing event, the risks are as if nobody died first.": not layout.competing,
        f"The years start {days:g} days after the sample, for those still at risk.": days > 0,
        f"It reads earlier visits from rows that share a “{PERSON}” and have a “{clock}”. Any "
        "other row counts as a first visit.": any(d.method == TEMPORAL for d in diseases),
        **{
            f"No risk is given for {risk}: {status}.": status != OK
            for risk, status in _statuses(diseases).items()
        },
    }
    return tuple(limit for limit, applies in limits.items() if applies)
