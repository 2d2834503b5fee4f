"""Compares each kind of prediction with what the cohort recorded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.history import histories
from biobank_assets.cohort.population import known_outcomes, outcome_names
from biobank_assets.cohort.values import with_null_gaps
from biobank_assets.errors import BiobankError, some
from biobank_assets.studies.predictions import Analytes, Classes, Prediction, Score
from biobank_assets.studies.risk.people import first_events
from biobank_assets.studies.samples import sampling
from biobank_assets.studies.validate import analytes, classes, risks
from biobank_assets.studies.validate.settings import ValidateStudy
from biobank_assets.studies.validate.validation_set import Rows, ValidationSet


def needs_follow_up(predictions: Sequence[Prediction], study: ValidateStudy) -> bool:
    return any(
        isinstance(each, Score) and bool(each.outcome or study.outcomes or not study.label)
        for each in predictions
    )


def is_scored(predictions: Sequence[Prediction]) -> np.ndarray:
    values = (p.probabilities if isinstance(p, Classes) else p.values for p in predictions)
    return np.any([~np.isnan(np.column_stack([v])).all(axis=1) for v in values], axis=0)


@dataclass(frozen=True)
class Evaluation:
    """A model's predictions for some people. `study` has the endpoint rules that apply."""

    people: Cohort
    predictions: Sequence[Prediction]
    measured: pl.DataFrame
    """Those of the model's analytes that the cohort has."""
    study: ValidateStudy
    notice: Callable[[str], None]

    def rows(self) -> Rows:
        for predicted in self.predictions:
            if isinstance(predicted, Analytes):
                yield from analytes.evaluate(predicted, self.measured, self._sample)
            elif isinstance(predicted, Classes):
                yield from self._of_classes(predicted)
            elif self.study.label:
                label = with_null_gaps(self.people.label(self.study.label))
                yield from classes.evaluate_score(predicted, label, self._sample, self._min_events)
        if needs_follow_up(self.predictions, self.study):
            yield from self._of_outcomes()

    @cached_property
    def competing(self) -> list[str]:
        """Death competes where a model's risks allow for it, and with a score that is a risk."""
        death, named = self.people.info.all_cause_death, self.study.competing
        if named is None:
            allows = any(isinstance(p, Score) and p.has_competing for p in self.predictions)
            named = (death,) if death and allows else ()
            if allows and not death:
                self.notice(
                    "the model's risks allow for dying first, and the cohort has no deaths."
                )
        return known_outcomes(self.people, named)

    @cached_property
    def _sample(self) -> ValidationSet:
        study = self.study
        return ValidationSet.of(self.people, study.subgroups, study.replicates, study.seed)

    @property
    def _min_events(self) -> int:
        return self.study.endpoint_rules.min_events

    def _of_classes(self, predicted: Classes) -> Rows:
        label, given = self.people.label(self.study.label or predicted.label), self.study.classes
        if unknown := set(given or ()) - set(predicted.members):
            raise BiobankError(
                f"The model has no class {min(unknown)!r}. It has {some(predicted.members)}."
            )
        target = classes.class_numbers(label, {**predicted.members, **(given or {})})
        if others := (label.is_not_null().to_numpy() & (target == classes.NO_CLASS)).sum():
            self.notice(f"{others:,} samples are in none of the model's classes, and are left out.")
        rows = np.flatnonzero(target != classes.NO_CLASS)
        own = replace(
            predicted,
            probabilities=predicted.probabilities[rows],
            predicted=predicted.predicted[rows],
        )
        return classes.evaluate(own, label.name, target[rows], self._sample[rows], self._min_events)

    def _of_outcomes(self) -> Rows:
        people, study, pairs = self.people, self.study, self.pairs
        offered = sorted({horizon for _, score in pairs for horizon in score.risks})
        if offered and (others := set(study.horizons or ()) - set(offered)):
            listed = ", ".join(f"{horizon:g}" for horizon in offered)
            raise BiobankError(
                f"The model gives no risk at {min(others):g} years, only at {listed}."
            )
        had = histories(people, study.endpoint_rules)
        followed = first_events(people, sorted({o for o, _ in pairs}), self.competing, study, had)
        has_population = not people.info.is_enriched or sampling(people)[0] is not None
        for outcome, score in pairs:
            at_risk = followed.filter(disease=outcome).drop_nulls("position")
            at_risk = at_risk.filter(~np.isnan(score.values[at_risk["position"].to_numpy()]))
            rows, years, cause = (at_risk[c].to_numpy() for c in ("position", "years", "cause"))
            sample = self._sample[rows]
            own = Score(score.values[rows], risks={h: r[rows] for h, r in score.risks.items()})
            times = risks.event_times(sample, years, cause)
            key = {"target": outcome, "arm": score.name}
            if not score.risks:
                yield from risks.evaluate_ranking(
                    own.values, times, sample, self._min_events, **key
                )
            for horizon in sorted(set(study.horizons or score.risks)):
                if score.risks and horizon not in score.risks:
                    continue
                yield from risks.evaluate_at(
                    horizon,
                    own,
                    times,
                    sample,
                    self._min_events,
                    has_population=has_population,
                    **key,
                )

    @cached_property
    def pairs(self) -> list[tuple[str, Score]]:
        """Each outcome with its scores: by name, unless the model and the study each have one."""
        names = outcome_names(self.people, self.study)
        scores = [each for each in self.predictions if isinstance(each, Score)]
        modelled = sorted({score.outcome for score in scores if score.outcome})
        is_renamed = len(modelled) == len(self.study.outcomes or ()) == 1
        if self.study.risk_years and len(names) > 1:
            raise BiobankError("A risk is of one outcome. Name it in the study's `outcomes`.")
        pairs = [(n, s) for n in names for s in scores if is_renamed or s.outcome in (None, n)]
        lacking = set(self.study.outcomes or ()) - {name for name, _ in pairs}
        if lacking or not pairs:
            raise BiobankError(
                f"The model predicts {some(modelled)}, and not {some(sorted(lacking) or names)} of "
                f"cohort {self.people.name!r}. Give the cohort's outcome the model's name for it."
            )
        if is_renamed and modelled != names:
            self.notice(f"the model's {modelled[0]!r} is judged against {names[0]!r}.")
        return pairs
