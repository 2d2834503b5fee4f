"""A study's population and columns, from which each response draws its people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.history import excluding_history
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.regression.covariates import Covariate
from biobank_assets.regression.names import split_responses, with_labels, with_prevalence
from biobank_assets.regression.responses import Response, of_column, of_outcome, with_composites
from biobank_assets.regression.sample import Flow, Sample, Sampler
from biobank_assets.regression.settings import Regression
from biobank_assets.regression.tables import HAZARD_RATIO
from biobank_assets.regression.variables import Variables
from biobank_assets.stats.scale import LogZScore, log_floor
from biobank_assets.stats.survey.weights import unweighted_enrichment


class SamplingFrame:
    """It serves either outcomes, which need follow-up, or columns."""

    def __init__(
        self, cohort: Cohort, study: Regression, columns: Sequence[str], outcomes: Sequence[str]
    ) -> None:
        self.study, self._outcomes = study, outcomes
        self.sampler = Sampler(cohort, study, followed=bool(outcomes))
        self.cohort = self.sampler.cohort
        self.variables = Variables(self.cohort, study, columns, outcomes)
        self.responses = [*outcomes, *self.variables.responses]
        self.refusal = unweighted_enrichment(cohort) if outcomes else None
        self.is_analysed = np.zeros(len(self.cohort), bool)
        """Who has been in any sample so far."""
        self._covariates: dict[str, Covariate] = {}
        self._scales: dict[str, LogZScore] = {}
        self.unusable: dict[str, str] = {}
        """The columns of a modality that are no response, each with the reason."""

    def each_response(self) -> Iterator[tuple[Response, Flow]]:
        variables, flow = self.variables, self.sampler.flow
        for name in variables.responses:
            reference, is_analyte = variables.references.get(name), name in variables.analytes
            if variables.has_window(name):
                raise BiobankError(f"The response {name!r} has a window. Write out its cut points.")
            try:
                yield of_column(variables.values[name], flow, reference, is_analyte=is_analyte)
            except BiobankError as error:
                if not is_analyte:
                    raise
                self.unusable[name] = str(error)
        if self._outcomes:
            composites = {n: p for n, p in self.study.composites.items() if n in self._outcomes}
            cohort = with_composites(
                excluding_history(self.cohort, self.study.endpoint_rules), composites
            )
            records = cohort.outcomes.collect()
            by_disease = records.partition_by("disease", as_dict=True)
            for disease in self._outcomes:
                own = replace(cohort, outcomes=by_disease.get((disease,), records.clear()).lazy())
                yield of_outcome(own, disease, flow, self.study)

    def weighted(self, flow: Flow, response: Response, names: Sequence[str]) -> tuple[Flow, Sample]:
        """With the weight that the response and these columns call for."""
        own = [] if response.measure == HAZARD_RATIO else [response.name]
        flow, sample = self.sampler.weighted(flow, self.variables.measurements([*own, *names]))
        self.is_analysed |= flow.remains
        return flow, sample

    def scale(self, name: str) -> LogZScore:
        """In a scan, an exposure is logged for every response if it is skewed in the population."""
        if name not in self._scales:
            floor, numbers = None, self.variables.numbers(name)
            known = numbers.compress(self.sampler.flow.remains & np.isfinite(numbers))
            if len(known) and known.min() >= 0:
                floor = log_floor(pl.Series(known))
            self._scales[name] = LogZScore(log_floor=floor)
        return self._scales[name]

    def covariate(self, people: pl.Series, rows: np.ndarray) -> Covariate:
        """`people` are a column's values at these positions."""
        if self.variables.has_window(name := people.name):
            return Covariate.of(people)
        if name not in self._covariates:
            self._covariates[name] = Covariate.of(self.variables.values[name])
        return self._covariates[name].take(rows)

    def columns(self, names: Sequence[str]) -> list[pl.Series]:
        return [self.variables.values[name] for name in names]

    def account(self, response: Response, sample: Sample) -> dict[str, Any]:
        time_scale = self.study.time_scale if response.measure == HAZARD_RATIO else None
        own = {"measure": response.measure, "modelled": response.modelled, "time_scale": time_scale}
        return own | self.sampler.account(sample)


def sampling_frames(cohort: Cohort, study: Regression) -> list[SamplingFrame]:
    outcomes, columns = split_responses(cohort, study)
    if columns and (study.strata or study.time_scale == "age"):
        raise BiobankError(
            f"`strata` and `time_scale` are for Cox models, and the response {columns[0]!r} is no "
            "outcome. Study it apart, and adjust for those columns."
        )
    cohort = with_prevalence(cohort, study)
    frames = [SamplingFrame(cohort, study, (), outcomes)] if outcomes else []
    frames += [SamplingFrame(with_labels(cohort), study, columns, ())] if columns else []
    for setting in ("reference_levels", "ordered"):
        for name in getattr(study, setting):
            if not any(frame.variables.category(name) for frame in frames):
                known = (*frames[-1].variables.exposures, *frames[-1].variables.responses)
                raise BiobankError(
                    f"`{setting}` names {name!r}, which is no categorical exposure, covariate or "
                    f"response. {did_you_mean(name, (other for other in known if other != name))}"
                )
    return frames
