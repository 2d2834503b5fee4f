"""The one function that scores new people, for `biobank apply`, the page and the endpoint."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import polars as pl
from pydantic import ValidationError

from biobank_assets.app.inputs import implausible, model_ready, unusual_inputs
from biobank_assets.app.wording import RECORDS
from biobank_assets.engine import Project
from biobank_assets.engine.store.npz import read_record, read_tree
from biobank_assets.engine.store.partitions import Store
from biobank_assets.engine.store.pins import Pins, latest
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.report.labels import Labels
from biobank_assets.report.wording import as_plain, capitalised
from biobank_assets.sources.files.people import NUMBERED, NewPeople
from biobank_assets.sources.kind import SOURCES
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.studies.card import StudyModel
from biobank_assets.studies.frozen import undetected_taxa
from biobank_assets.studies.kind import has_model
from biobank_assets.studies.manifest import Manifest, as_markdown_text
from biobank_assets.studies.model_file import ModelFile

if TYPE_CHECKING:
    from biobank_assets.report.section import Section

WHY_NO_SCORE = "why_no_score"

_HEADINGS = {
    "participant_id": "Id",
    WHY_NO_SCORE: "Why there is no score",
    "unusual_inputs": "Unusual inputs",
}
_PEOPLE_AT_ONCE = 50_000
_MOST_ABSTENTIONS, _MOST_NAMED = 12, 30
_IMPLAUSIBLE = (
    "their values are implausible. Check the units or, if they are right, accept them "
    "(--accept-shift)"
)


@dataclass(frozen=True)
class Scores:
    results: pl.DataFrame
    """For each row: `participant_id`, `why_no_score`, the model's results and `unusual_inputs`."""
    inputs: pl.DataFrame
    notices: list[str]


@dataclass(frozen=True)
class Scorer:
    manifest: Manifest
    model: StudyModel

    @classmethod
    def load(cls, project: Project, study: str, *, promoted: bool) -> Self:
        """The study's promoted model, or else its latest."""
        pins = Pins(project.data)
        known = promoted_studies(project) if promoted else project.config.studies
        if study not in known:
            what = "promoted model" if promoted else "study"
            raise BiobankError(f"There is no {what} {study!r}. {did_you_mean(study, known)}")
        if promoted:
            files = pins.files(study)
        elif not has_model(project.config.studies[study]):
            raise BiobankError(f"{study!r} keeps no model to score people with.")
        else:
            files = latest(Store(project.data), study)
        try:
            stored = ModelFile.of(read_record(files.manifest, Manifest), read_tree(files.model))
        except ValidationError as error:
            again = f", and `biobank promote {study}` pins it" * promoted
            raise BiobankError(
                f"The model of {study!r} was stored by another version of biobank-assets. "
                f"`biobank run {study}` trains it again{again}."
            ) from error
        manifest, model = stored
        own = Labels(own=project.config.labels).only({study, *model.texts()}).own
        labels = manifest.labels.but(own=manifest.labels.own | own)
        return cls(manifest.model_copy(update={"labels": labels}), model)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return cls(*ModelFile.read(path))

    @property
    def file(self) -> ModelFile:
        return ModelFile(self.manifest, self.model)

    @cached_property
    def section(self) -> "Section":
        """Its kind's words for it."""
        from biobank_assets.project.reporting import study_section

        sources = (json.loads(cohort)["kind"] for cohort in self.manifest.cohorts)
        return study_section(self.manifest.card.kind, sources)

    @cached_property
    def labels(self) -> Labels:
        """Only a model of risk speaks of outcomes."""
        labels, card = self.section.with_words(self.manifest.labels), self.manifest.card
        # A model of an earlier version has its inputs' units, and no labels.
        labels = labels.but(units=labels.units | {i.name: i.unit for i in card.inputs if i.unit})
        names = {*labels.outcomes, *labels.own} - {item.name for item in card.inputs}
        return labels.but(modelled=tuple(names)) if card.claim == "future risk" else labels

    @property
    def card(self) -> str:
        """In Markdown, and in the reader's words."""
        return self.labels.in_card(self.manifest.as_markdown(), as_markdown_text)

    def heading(self, result: str) -> str:
        """What a reader calls a column of the results."""
        for score in self.section.scores:
            if match := re.fullmatch(score.pattern, result):
                return capitalised(as_plain(self.labels.in_sentence(score.heading(match))))
        return _HEADINGS.get(result) or self.labels.heading(result)

    def is_probability(self, result: str) -> bool:
        scores = self.section.scores
        return any(s.is_probability and re.fullmatch(s.pattern, result) for s in scores)

    def score_file(
        self, path: Path, *, allow_missing: bool = False, accept_shift: bool = False
    ) -> Scores:
        """Reads the file as the study's cohorts are read, and scores each of its rows."""
        people = self._read(path)
        values, notices = self._complete(people, path.name, allow_missing)
        inputs = model_ready(values, self.manifest)
        unusual = unusual_inputs(inputs, self.manifest)
        taxa = {taxon for taxa in self.model.count_libraries() for taxon in taxa}
        reasons = implausible(values, self.manifest, taxa, accept_shift=accept_shift)
        # Blanked, so that they reach neither the drivers nor the history of a later visit.
        inputs = _blanked(inputs, reasons.is_not_null()).hstack(
            [values[name] for name in self.model.visit_columns() if name in values]
        )

        # A person's visits may lie anywhere in the file, so those are scored all at once.
        size = inputs.height if self.model.visit_columns() else _PEOPLE_AT_ONCE
        results = pl.concat(map(self.model.score, inputs.iter_slices(size)), how="vertical_relaxed")
        results = _blanked(results, reasons.is_not_null())
        reasons = reasons.fill_null(self._why_unscored(values, results)).alias(WHY_NO_SCORE)
        columns = [people.ids.alias("participant_id"), reasons, *results, unusual]
        return Scores(pl.DataFrame(columns), inputs, notices + self._remarks(reasons))

    def score_records(self, people: list[dict[str, Any]], **options: bool) -> Scores:
        """Scores people who were typed in or sent as JSON, by way of the same reader."""
        names = dict.fromkeys(name for person in people for name in person)
        columns = {name: _column([person.get(name) for person in people]) for name in names}
        if not columns:
            raise BiobankError("Nobody has any input.")
        with TemporaryDirectory() as folder:
            path = Path(folder, RECORDS)
            pl.DataFrame(columns).write_parquet(path)
            scores = self.score_file(path, **options)
        return replace(scores, notices=[n for n in scores.notices if NUMBERED not in n])

    def _complete(
        self, people: NewPeople, file: str, allow_missing: bool
    ) -> tuple[pl.DataFrame, list[str]]:
        """The values, with a column for every input, and notes on those that they lack."""
        asked = [item.name for item in self.manifest.asked]
        lacking = [name for name in asked if name in people.missing]
        values, notices = people.values, [*people.notices]
        if lacking:
            more = f" and {len(lacking) - _MOST_NAMED:,} more" * (len(lacking) > _MOST_NAMED)
            named = f"{', '.join(lacking[:_MOST_NAMED])}{more}"
            listed = f"{file} lacks {len(lacking):,} of the inputs: {named}."
            if len(lacking) == len(asked):
                raise BiobankError(f"{listed} Check the names of its columns.")
            if not allow_missing:
                raise BiobankError(
                    f"{listed} Add them, or allow them to be missing (--allow-missing)."
                )
            libraries = self.model.count_libraries()
            zeros = undetected_taxa(self.manifest.card.inputs, libraries, values.columns)
            values = values.with_columns(pl.lit(None).alias(name) for name in lacking)
            values = values.with_columns((values[b] * 0).alias(taxon) for taxon, b in zeros.items())
            taxa = f", but for {len(zeros):,} taxa that are usually zero, and count as that"
            notices.append(f"{listed} They count as missing values{taxa * bool(zeros)}.")
        if not allow_missing:
            self._require_histories(people)
        if empty := [n for n in asked if n not in lacking and not values[n].count()]:
            notices.append(f"Nobody has a value for {', '.join(empty)}.")
        if nameless := people.ids.null_count():
            notices.append(f"Rows without an id: {nameless:,}. Check that they are people.")
        return values, notices

    def _read(self, path: Path) -> NewPeople:
        """With the renames and conversions of whichever of the study's cohorts fits it best."""
        if not self.manifest.card.inputs:
            raise BiobankError(f"The model can score nobody. {self.manifest.card.summary}")
        if not path.is_file():
            raise BiobankError(f"There is no file {path}.")
        asked, visits = self.manifest.asked, self.model.visit_columns()
        columns = [*(item.name for item in asked), *visits]
        text = {item.name for item in asked if item.categories is not None} | {*visits[:1]}
        readings = []
        for cohort in map(json.loads, self.manifest.cohorts):
            kind = SOURCES[cohort["kind"]]
            settings = kind.settings_class.model_validate(cohort)
            readings.append(kind.load(kind.read_people)(path, columns, settings, text))
            if not readings[-1].missing:
                break
        people = min(readings, key=lambda reading: len(reading.missing))
        if people.ids.is_empty():
            raise BiobankError(f"{path.name} has no rows to score.")
        return people

    def _require_histories(self, people: NewPeople) -> None:
        visits = self.model.visit_columns()
        if visits and visits[0] in people.missing and len(people.ids) > 1:
            raise BiobankError(
                f"This model reads each person's history, from the columns {visits[0]!r} and "
                f"{visits[1]!r}. Add them, or take each row as a first visit (--allow-missing)."
            )

    def _why_unscored(self, values: pl.DataFrame, results: pl.DataFrame) -> pl.Series:
        def total(columns: Iterable[pl.Series]) -> pl.Series:
            return sum(columns, pl.zeros(values.height, eager=True))

        numbers = results.select(pl.selectors.float())
        is_unscored = total(column.is_not_null() for column in numbers) == 0
        gaps = total(is_gap(values[item.name]) for item in self.manifest.asked)
        reasons = pl.repeat("the model has no result for such a person", values.height, eager=True)
        if numbers.width > len(self.model.abstentions()) or not is_unscored.all():
            reasons = reasons.set(gaps > 0, "too many inputs are missing")
        for taxa in self.model.count_libraries():
            counts = values.select(pl.selectors.by_name(*taxa)).cast(pl.Float64).fill_nan(None)
            reasons = reasons.set(counts.max_horizontal().eq_missing(0), "the sample has no reads")
        return reasons.set(~is_unscored, None)

    def _remarks(self, reasons: pl.Series) -> list[str]:
        remarks = []
        causes = reasons.drop_nulls().str.replace(r"(?s)^implausible.*", _IMPLAUSIBLE)
        for cause, count in causes.value_counts().sort(WHY_NO_SCORE).iter_rows():
            remarks.append(f"No result for {count:,} of {len(reasons):,} people: {cause}.")
        abstained = [
            f"No result for {self.labels.in_phrase(what)}: {why}."
            for what, why in self.model.abstentions().items()
        ]
        return remarks + abstained[:_MOST_ABSTENTIONS]


def _blanked(rows: pl.DataFrame, is_blank: pl.Series) -> pl.DataFrame:
    if not is_blank.any():
        return rows
    return pl.DataFrame([column.clear(len(column)).zip_with(is_blank, column) for column in rows])


def promoted_studies(project: Project) -> list[str]:
    """The pin of a removed study is kept for a while, but scores nobody."""
    kept = {name for name, study in project.config.studies.items() if has_model(study)}
    return [study for study in Pins(project.data).studies() if study in kept]


def _column(values: list[Any]) -> pl.Series:
    """Numbers stay exact. Anything mixed goes as text, for the reader to judge."""
    if all(type(value) in (int, float, type(None)) for value in values):
        return (
            pl.Series(values, strict=False)
            if any(v is not None for v in values)
            else pl.Series(values, dtype=pl.Float64)
        )
    return pl.Series([None if value is None else str(value) for value in values])
