"""The hazard ratios of a factored panel, which is too large to hold."""

from collections.abc import Iterator, Sequence

import numpy as np

from biobank_assets.stats.gate import OK, gate
from biobank_assets.survival.associations import Panel, Survey
from biobank_assets.survival.design import blocks
from biobank_assets.survival.factored import Factored
from biobank_assets.survival.ratios.association import Association
from biobank_assets.survival.ratios.expansion import Expansion
from biobank_assets.survival.ratios.null_models import NullModels

_CELLS_AT_ONCE = 2**25


class WidePanel:
    """Where the expansion is not accurate enough, a `Panel` of a few columns at a time fits."""

    def __init__(
        self,
        analytes: Factored,
        covariates: np.ndarray,
        weights: np.ndarray | None = None,
        survey: Survey | None = None,
    ) -> None:
        values = analytes.centred(np.arange(analytes.height))
        mean, sd = values.moments()
        self._values = values.scaled(mean, np.where(sd > 0, sd, 1))
        self._design = covariates, weights, survey
        self._expansion = Expansion(self._values, covariates) if weights is None else None

    def associate(self, nulls: NullModels, has_own_sd: Sequence[bool]) -> list[Association]:
        """For each disease of a batch."""
        found, is_left = self._expanded(nulls, has_own_sd)
        for columns, diseases in _together(is_left, max(_CELLS_AT_ONCE // len(self._values), 1)):
            panel = Panel(self._values.of_columns(columns).values(), *self._design)
            for disease in diseases.tolist():
                only = np.flatnonzero(is_left[disease, columns])
                found[disease][columns[only]] = panel.associate(
                    nulls.outcomes,
                    disease,
                    nulls.min_events,
                    has_own_sd=has_own_sd[disease],
                    only=only,
                )[only]
        return found

    def _expanded(
        self, nulls: NullModels, has_own_sd: Sequence[bool]
    ) -> tuple[list[Association], np.ndarray]:
        """And, for each disease and analyte, whether it is still to be fitted."""
        width, at_risk = self._values.shape[1], nulls.outcomes.at_risk
        found = [
            Association.without_ratios(
                gate({"events": events}, nulls.min_events),
                np.full(width, np.count_nonzero(at_risk[:, disease])),
                np.full(width, events),
            )
            for disease, events in enumerate(nulls.events.tolist())
        ]
        if self._expansion is None:
            return found, np.ones((len(found), width), bool)
        is_left, models = np.array([each.status == OK for each in found]), nulls.by_disease
        expanded = self._expansion(list(models.values())) if models else []
        for disease, (log_ratio, se, p_value, is_accurate) in zip(models, expanded, strict=True):
            people, sd = len(at_risk), np.ones(width)
            if has_own_sd[disease]:
                people, sd = found[disease].n[0], self._values.moments(at_risk[:, disease])[1]
            sd *= np.sqrt(people / (people - 1))
            own = found[disease]
            own.log_hazard_ratio[:], own.se[:], own.ph_p_value[:] = log_ratio * sd, se * sd, p_value
            is_left[disease] = ~is_accurate
        return found, is_left


def _together(is_left: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some analytes, and the diseases to fit on them. Each takes up what it has left of those.

    A disease is as dear to set up as many fits, so it shares only the sets that it mostly needs.
    """
    for own in is_left:
        left = np.flatnonzero(own)
        for columns in (left[part] for part in blocks(len(left), size)):
            needed = is_left[:, columns].sum(axis=1)
            is_worth = (2 * needed >= size) | (needed == is_left.sum(axis=1))
            diseases = np.flatnonzero(is_worth & (needed > 0))
            yield columns, diseases
            is_left[np.ix_(diseases, columns)] = False
