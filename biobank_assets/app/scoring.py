"""The one function that scores new people, for `biobank apply`, the page and the endpoint."""

import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from zipfile import BadZipFile

import polars as pl
from pydantic import ValidationError

from biobank_assets.app.inputs import model_ready, refuse_other_units, unusual_inputs
from biobank_assets.engine import Project
from biobank_assets.engine.store.atomic import replacing
from biobank_assets.engine.store.npz import read_record, read_tree, write_record
from biobank_assets.engine.store.partitions import FORMAT, Store
from biobank_assets.engine.store.pins import Pins, latest
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.files.people import People
from biobank_assets.sources.kind import SOURCES
from biobank_assets.storable import Storable
from biobank_assets.studies.card import StudyModel
from biobank_assets.studies.kind import STUDIES, has_model
from biobank_assets.studies.manifest import Manifest

_PEOPLE_AT_ONCE = 50_000
_MOST_ABSTENTIONS = 12


class _ModelFile(Storable):
    format: int = FORMAT
    manifest: Manifest
    model: StudyModel


@dataclass(frozen=True)
class Scores:
    results: pl.DataFrame
    """`participant_id`, the model's results and `unusual_inputs`, for each row of the file."""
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
            return cls._of(read_record(files.manifest, Manifest), read_tree(files.model))
        except ValidationError as error:
            again = f", and `biobank promote {study}` pins it" * promoted
            raise BiobankError(
                f"The model of {study!r} was stored by another version of biobank-assets. "
                f"`biobank run {study}` trains it again{again}."
            ) from error

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """What `save` wrote, or a promoted model beside its manifest."""
        try:
            tree = read_tree(path)
            if "card" in tree:
                manifest = path.with_name(f"{path.name.partition('.')[0]}.manifest")
                return cls._of(read_record(manifest, Manifest), tree)
            if tree["format"] > FORMAT:
                raise BiobankError(f"{path} is from a newer version. Upgrade biobank-assets.")
            return cls._of(Manifest.model_validate(tree["manifest"]), tree["model"])
        except FileNotFoundError as error:
            raise BiobankError(f"There is no file {error.filename}.") from None
        except (ValueError, TypeError, KeyError, EOFError, BadZipFile) as error:
            raise BiobankError(f"{path} is damaged, or is not a model.") from error

    @classmethod
    def _of(cls, manifest: Manifest, model: dict[str, Any]) -> Self:
        kind = STUDIES[manifest.card.kind]
        return cls(manifest, kind.load(str(kind.model)).model_validate(model))

    def save(self, path: Path) -> None:
        with replacing(path) as temporary:
            write_record(_ModelFile(manifest=self.manifest, model=self.model), temporary)

    def score_file(
        self, path: Path, *, allow_missing: bool = False, accept_shift: bool = False
    ) -> Scores:
        """Reads the file as the study's cohorts are read, and scores each of its rows."""
        people = self._read(path)
        asked = [item.name for item in self.manifest.asked]
        lacking = [name for name in asked if name in people.missing]
        notices = [*people.notices]
        if lacking:
            listed = f"{path.name} lacks {len(lacking)} of the inputs: {', '.join(lacking)}."
            if not allow_missing or len(lacking) == len(asked):
                raise BiobankError(
                    f"{listed} Add them, or allow them to be missing (--allow-missing)."
                )
            notices.append(f"{listed} They count as missing values.")
        if not allow_missing:
            self._require_histories(people)
        if empty := [n for n in asked if n not in lacking and not people.values[n].count()]:
            notices.append(f"Nobody has a value for {', '.join(empty)}.")
        if nameless := people.ids.null_count():
            notices.append(f"Rows without an id: {nameless:,}. Check that they are people.")
        values = people.values.with_columns(pl.lit(None).alias(name) for name in lacking)
        inputs = model_ready(values, self.manifest)
        if not accept_shift:
            refuse_other_units(inputs, self.manifest)
        inputs = inputs.hstack(
            [values[name] for name in self.model.visit_columns() if name in values]
        )

        # A person's visits may lie anywhere in the file, so those are scored all at once.
        size = inputs.height if self.model.visit_columns() else _PEOPLE_AT_ONCE
        results = pl.concat(map(self.model.score, inputs.iter_slices(size)), how="vertical_relaxed")
        columns = [
            people.ids.alias("participant_id"),
            *results,
            unusual_inputs(inputs, self.manifest),
        ]
        return Scores(pl.DataFrame(columns), inputs, notices + self._remarks(results, inputs))

    def score_records(self, people: list[dict[str, Any]], **options: bool) -> Scores:
        """Scores people who were typed in or sent as JSON, by way of the same reader."""
        names = dict.fromkeys(name for person in people for name in person)
        numbered = (
            {"id": [str(n + 1) for n in range(len(people))]}
            if "participant_id" not in names
            else {}
        )
        columns = {name: _column([person.get(name) for person in people]) for name in names}
        with TemporaryDirectory() as folder:
            path = Path(folder, "people.parquet")
            pl.DataFrame(numbered | columns).write_parquet(path)
            return self.score_file(path, **options)

    def _read(self, path: Path) -> People:
        """With the renames and conversions of whichever of the study's cohorts fits it best."""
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

    def _require_histories(self, people: People) -> None:
        visits = self.model.visit_columns()
        if visits and visits[0] in people.missing and len(people.ids) > 1:
            raise BiobankError(
                f"This model reads each person's history, from the columns {visits[0]!r} and "
                f"{visits[1]!r}. Add them, or take each row as a first visit (--allow-missing)."
            )

    def _remarks(self, results: pl.DataFrame, inputs: pl.DataFrame) -> list[str]:
        numbers = results.select(pl.selectors.float())
        unscored = (
            numbers.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
            if numbers.width
            else 0
        )
        remarks = [
            f"No result for {unscored:,} of {inputs.height:,} people: they lack too many inputs."
        ]
        abstained = [
            f"No result for {what}: {why}." for what, why in self.model.abstentions().items()
        ]
        return remarks * bool(unscored) + abstained[:_MOST_ABSTENTIONS]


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
