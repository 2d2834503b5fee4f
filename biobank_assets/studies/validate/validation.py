"""Applies a frozen model or a score to a cohort, and records who was judged."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.analysed import among, analysed
from biobank_assets.cohort.guard import check_inputs, model_inputs, refuse_outcome_names
from biobank_assets.cohort.matching import Pairing
from biobank_assets.cohort.population import eligible, population
from biobank_assets.cohort.tables import ANALYSES
from biobank_assets.cohort.terms import Terms, defined
from biobank_assets.errors import BiobankError, some
from biobank_assets.stats.preprocess import count_measured
from biobank_assets.studies import frozen
from biobank_assets.studies.manifest import Manifest
from biobank_assets.studies.model_file import ModelFile
from biobank_assets.studies.predictions import Analytes, Classes, Prediction, Score
from biobank_assets.studies.samples import sampling
from biobank_assets.studies.validate import inputs as input_rows
from biobank_assets.studies.validate import tables
from biobank_assets.studies.validate.evaluation import Evaluation, is_scored, needs_follow_up
from biobank_assets.studies.validate.overlap import has_trained
from biobank_assets.studies.validate.settings import ValidateStudy
from biobank_assets.studies.validate.validation_set import FEWEST_PEOPLE, Row
from biobank_assets.tables import Table

Results = dict[Table, pl.DataFrame]


@dataclass(frozen=True)
class Validator:
    cohort: Cohort
    study: ValidateStudy
    notice: Callable[[str], None]

    def of_score(self, name: str) -> Results:
        study, terms = self.study, Terms(self.study.terms)
        people = self._people([Score(np.empty(0))])
        check_inputs(people, terms.measurements([name]), [study.label] if study.label else [])
        refuse_outcome_names(people, people.locate(terms.measurements([name])), study.outcomes)
        column = model_inputs(people, name)
        if column.width > 1 + len(people.info.top_codes) or column.dtypes[0] == pl.String:
            raise BiobankError(f"The score {name!r} must be one column of numbers.")
        values = defined(column.to_series().cast(pl.Float64)).to_numpy()
        if study.risk_years and ((values < 0) | (values > 1)).any():
            raise BiobankError(f"With `risk_years`, {name!r} must be a chance from 0 to 1.")
        has_score = pl.Series(~np.isnan(values))
        values = values[has_score.to_numpy()]
        risks = {study.risk_years: values} if study.risk_years else {}
        score = Score(
            values, risks=risks, has_competing=bool(risks and people.info.all_cause_death)
        )
        record = {
            "model": name,
            "summary": str(study.terms.get(name, f"the column {name}")),
            "is_trained_on_simulated": False,
            "left_out": self._left_out(0, _people_lost(people, has_score)),
            "overlap_check": "none",
        }
        evaluation = Evaluation(
            people.filter(has_score), [score], pl.DataFrame(), study, self.notice
        )
        return _results(evaluation, record, terms.measurements([name]))

    def of_model(
        self,
        file: ModelFile,
        training: tuple[pl.DataFrame, pl.DataFrame] | None,
        *,
        shares_ids: bool,
    ) -> Results:
        """`training` has the model's samples and their inputs, if this project holds them."""
        (manifest, model), libraries = file, file.model.count_libraries()
        everyone = self._with_terms(eligible(self.cohort, self.study.where))
        pairing = frozen.pair_model_inputs(manifest, libraries, everyone, self.study.inputs)
        people = self._people([])
        shifted = frozen.input_shifts(
            manifest, pairing, pairing.from_target(people), libraries, people
        )
        frozen.refuse_shifts(shifted, pairing, people, self.study.accept_shift)
        predictions = model.predictions(pairing.from_target(people).head(1))
        if not predictions:
            raise BiobankError(
                f"The model of {manifest.study!r} predicts nothing that can be checked."
            )
        people = self._people(predictions)
        people, panel = self._with_targets(people, predictions, pairing)
        study, inputs = self._with_rules_of(manifest, predictions), pairing.from_target(people)
        for remark in frozen.remarks(manifest, pairing, people.name):
            self.notice(remark)

        is_new = pl.repeat(True, len(people), eager=True)
        if training:
            is_new = ~has_trained(people, inputs, training, libraries, shares_ids=shares_ids)
        trained = _people_lost(people, is_new)
        if trained and people.samples["person_id"].filter(is_new).n_unique() < FEWEST_PEOPLE:
            raise BiobankError(self._overlap_message(f"{trained:,}"))
        people, inputs = people.filter(is_new), inputs.filter(is_new)
        visits = people.samples.select(model.visit_columns()).get_columns()
        keep = pl.Series(is_scored(model.predictions(inputs.hstack(visits))))
        unscored = _people_lost(people, keep)
        people, inputs = people.filter(keep), inputs.filter(keep)
        if self._holds_training_runs(manifest, pairing, people, inputs):
            raise BiobankError(self._overlap_message("Some"))
        predictions = model.predictions(inputs.hstack([column.filter(keep) for column in visits]))
        record = {
            "model": study.model,
            "summary": manifest.card.summary,
            "trained_on": manifest.card.cohort,
            "training_rows": manifest.card.training_rows,
            "is_trained_on_simulated": manifest.is_simulated,
            "left_out": self._left_out(trained, unscored),
            "overlap_check": "linkage" if training else _overlap_check(manifest),
        }
        evaluation = Evaluation(people, predictions, panel.from_target(people), study, self.notice)
        described = input_rows.describe(model.card, libraries, pairing, inputs, shifted)
        return _results(evaluation, record, people.locate(pairing.in_target.values()), described)

    def _people(self, predictions: Sequence[Prediction]) -> Cohort:
        study, is_followed = self.study, needs_follow_up(predictions, self.study)
        people = population(self.cohort, study.where, study.releases, followed=is_followed)
        people = self._with_terms(people.filter(sampling(people)[1]["weight"] > 0))
        if not is_followed:
            return people
        return people.filter(pl.struct("person_id", "visit").is_first_distinct())

    def _holds_training_runs(
        self, manifest: Manifest, pairing: Pairing, people: Cohort, inputs: pl.DataFrame
    ) -> bool:
        """The study's `where` may break up the runs, so the whole cohort is searched too."""
        if frozen.training_samples(manifest, people, inputs).any():
            return True
        if not self.study.where:
            return False
        whole = self._with_terms(eligible(self.cohort, None))
        is_found = frozen.training_samples(manifest, whole, pairing.from_target(whole))
        return len(among(people, whole.samples.filter(is_found))) > 0

    def _with_terms(self, people: Cohort) -> Cohort:
        return Terms(self.study.terms).added(people, self.study.terms)

    def _with_targets(
        self, people: Cohort, predictions: Sequence[Prediction], pairing: Pairing
    ) -> tuple[Cohort, Pairing]:
        """Those who have what the model predicts, and where its analytes are."""
        first, found, label = predictions[0], {}, self.study.label
        if isinstance(first, Analytes):
            found = frozen.pair_columns(list(first.scales), people, self.study.panel, {})
            if not found:
                raise BiobankError(
                    f"Cohort {people.name!r} has none of the analytes that the model imputes: "
                    f"{some(first.scales) or 'none'}. Make their names agree with `rename`."
                )
            if lacking := [name for name in first.scales if name not in found]:
                self.notice(f"{people.name} did not measure {some(lacking)}.")
        panel = Pairing(in_source={name: name for name in found}, in_target=found)
        if found:
            people = people.filter(count_measured(panel.from_target(people), len(people)) > 0)
        if isinstance(first, Classes):
            label = label or first.label
            people = people.filter(people.label(label).is_not_null())
        predicts = [*people.locate(found.values()), *([label] if label else [])]
        check_inputs(people, pairing.in_target.values(), predicts)
        if needs_follow_up(predictions, self.study):
            refuse_outcome_names(people, pairing.in_target.values(), self.study.outcomes)
        return people, panel

    def _with_rules_of(
        self, manifest: Manifest, predictions: Sequence[Prediction]
    ) -> ValidateStudy:
        """The model's own endpoint rules, under any that the study gives."""
        study, origin, given = self.study, manifest.origin, self.study.endpoints
        if origin is None or not any(isinstance(p, Score) and p.outcome for p in predictions):
            return study
        if origin.excludes_history and "exclude_history" not in given.model_fields_set:
            raise BiobankError(
                "The model was fitted without people who had a history of the disease. Say who "
                "those are here with `endpoints.exclude_history`, or set it to false."
            )
        rules = {"exclude_days": origin.exclude_days, "cap_years": origin.cap_years}
        endpoints = given.model_copy(update=rules | given.model_dump(exclude_unset=True))
        return study.model_copy(update={"endpoints": endpoints})

    def _left_out(self, trained: int, unscored: int) -> str | None:
        reasons = {"who trained the model": trained, "who lack too many inputs": unscored}
        said = " and ".join(f"{count:,} people {why}" for why, count in reasons.items() if count)
        if said:
            self.notice(f"{said} are left out.")
        return said or None

    def _overlap_message(self, how_many: str) -> str:
        return (
            f"{how_many} of the people studied in cohort {self.cohort.name!r} trained the model, "
            "so they cannot validate it. Choose others with `cohort`, `where` or `releases`."
        )


def _overlap_check(manifest: Manifest) -> str:
    return "checksums" if manifest.origin and manifest.origin.trace.checksums else "none"


def _people_lost(people: Cohort, keep: pl.Series) -> int:
    persons = people.samples["person_id"]
    return persons.n_unique() - persons.filter(keep).n_unique()


def _results(
    evaluation: Evaluation,
    record: Row,
    inputs: Iterable[str],
    more: Iterable[tuple[Table, Row]] = (),
) -> Results:
    people, study = evaluation.people, evaluation.study
    if (n := people.samples["person_id"].n_unique()) < FEWEST_PEOPLE:
        raise BiobankError(
            f"Under {FEWEST_PEOPLE} people of cohort {people.name!r} have both the inputs and what "
            "is predicted. Check that its files share their ids, and the study's `where`."
        )
    record |= {"cohort": people.name, "n": n, "weight": sampling(people)[0]}
    record |= {"exclude_days": study.endpoint_rules.exclude_days, "replicates": study.replicates}
    found = defaultdict(list)
    for table, row in chain(evaluation.rows(), more, [(tables.MODELS, record)]):
        found[table].append(row)
    is_followed = needs_follow_up(evaluation.predictions, study)
    outcomes = sorted({outcome for outcome, _ in evaluation.pairs}) if is_followed else []
    competing = [name for name in evaluation.competing if [name] != outcomes] if is_followed else []
    return {table: table.from_rows(rows).fill_nan(None) for table, rows in found.items()} | {
        ANALYSES: analysed(people, study, inputs=inputs, outcomes=outcomes, competing=competing)
    }
