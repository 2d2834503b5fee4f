"""Each disease's model of the covariates alone, about which `expansion` expands."""

from dataclasses import dataclass, field

import numpy as np

from biobank_assets.stats.gate import OK
from biobank_assets.survival.cox import fit_cox
from biobank_assets.survival.design import blocks
from biobank_assets.survival.likelihood import at_log_ratios
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.ratios.newton import NUISANCE_RIDGE
from biobank_assets.survival.risk_sets import RiskSets, TimeScale
from biobank_assets.threads import Once

_FITTED_AT_ONCE = 16
_FEWEST_TIMES = 4


@dataclass(frozen=True)
class NullModel:
    """Means here are under the expected events, and time is that of the test of proportional
    hazards, with mean 0 and SD 1 over the events."""

    cases: np.ndarray
    case_times: np.ndarray
    expected: np.ndarray
    """Each person's share of the expected events: plain, times their time, and times its bend."""
    centre: np.ndarray
    whitening: np.ndarray
    """From the centred covariates to terms with unit covariance."""
    loadings: np.ndarray
    """Its inverse."""
    drift: np.ndarray
    """The terms' slopes on time."""
    covariance_drift: np.ndarray


@dataclass(frozen=True)
class NullModels:
    """Of a batch of diseases. They are fitted when a panel first asks for them."""

    covariates: np.ndarray
    outcomes: Outcomes
    min_events: int
    _once: Once = field(default_factory=Once)  # a cached property would hold up other batches

    @property
    def events(self) -> np.ndarray:
        return np.count_nonzero(self.outcomes.event, axis=0)

    @property
    def by_disease(self) -> dict[int, NullModel]:
        return self._once.get("models", self._fit)

    def _fit(self) -> dict[int, NullModel]:
        """Only where each risk set holds all the later ones, so that they are much alike."""
        if self.outcomes.strata is not None or self.outcomes.entry is not None:
            return {}
        counted, models = np.flatnonzero(self.events >= self.min_events), {}
        for diseases in (counted[part] for part in blocks(len(counted), _FITTED_AT_ONCE)):
            own = self.outcomes.of_diseases(diseases)
            fits = fit_cox(self.covariates, own.time, own.event, own.at_risk, NUISANCE_RIDGE)
            for at, disease in enumerate(diseases.tolist()):
                outcome, fit = own.of_diseases(slice(at, at + 1)), fits[at]
                if fit.status == OK and (model := self._model(outcome, np.nan_to_num(fit.coef))):
                    models[disease] = model
        return models

    def _model(self, outcome: Outcomes, coef: np.ndarray) -> NullModel | None:
        disease, covariates = RiskSets.of(outcome, 0), self.covariates
        if len(disease.times) < _FEWEST_TIMES:
            return None
        log_ratios, cases, steps = covariates @ coef, disease.event_rows, disease.event_steps
        found, scale = at_log_ratios(disease, log_ratios), TimeScale.of(outcome, disease).values
        time = _unit(scale, steps)
        bend = _unit(time**2 - time * np.mean(time[steps] ** 3), steps)
        hazards = np.diff(found.cumulative_hazard, prepend=0)
        ratio = np.exp(log_ratios - found.reference)
        # Tied cases meet only a part of the hazard of their own time.
        spared = ratio[cases] * found.cumulative_hazard[steps] - found.expected[cases]
        expected = np.stack(
            [found.expected, *(ratio * disease.met(hazards * t) for t in (time, bend))]
        )
        expected[1:, cases] -= spared * [time[steps], bend[steps]]
        expected /= disease.events

        centre = expected[0] @ covariates
        centred = covariates - centre
        variances, axes = np.linalg.eigh(centred.T * expected[0] @ centred)
        sds, axes = np.sqrt(variances[variances > 1e-7]), axes[:, variances > 1e-7]
        whitening = axes / sds
        return NullModel(
            cases,
            time[steps],
            expected.astype(np.float32),
            centre,
            whitening,
            (axes * sds).T,
            expected[1] @ centred @ whitening,
            whitening.T @ (centred.T * expected[1] @ centred) @ whitening,
        )


def _unit(by_time: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return (by_time - by_time[steps].mean()) / by_time[steps].std()
