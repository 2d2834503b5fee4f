"""From the files of one release to its harmonised table."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import polars as pl

from biobank_assets.cohort.design import SurveyDesign
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes import checks, recode
from biobank_assets.sources.nhanes.mapping import FASTING, Variable, harmonised_columns
from biobank_assets.sources.nhanes.releases import Release
from biobank_assets.sources.nhanes.weighting import Weighting
from biobank_assets.sources.nhanes.xpt import read_xpt

_ID, _AGE = "SEQN", "RIDAGEYR"


@dataclass(frozen=True)
class Harmonised:
    """One release."""

    people: pl.DataFrame
    """The rows of nhanes.harmonised."""
    why_missing: pl.DataFrame
    design: SurveyDesign
    status: dict[str, str]
    """For each mapped column, `ok` or why the release lacks it."""
    in_file: dict[str, pl.DataFrame]
    """For each file that was read, the ids of the participants that it holds."""


def harmonise(
    release: Release, paths: Mapping[str, Path], mapping: Mapping[str, Variable]
) -> Harmonised:
    """A release, from the path of each file that CDC has published for it."""
    files = _read_files(release, paths, mapping)
    builder = _Builder(release, files, mapping)
    measured = [variable for variable in mapping.values() if variable.files]
    for (file, _), variables in groupby(measured, lambda v: (v.file(release), v.codes)):
        builder.read(file, list(variables))
    for variable in mapping.values():
        if not variable.files:
            builder.derive(variable)
    return builder.finish()


def explained(mapping: Mapping[str, Variable]) -> tuple[str, ...]:
    """The columns whose missing values have a reason: those that are read from a file."""
    return tuple(n for n, v in mapping.items() if v.files and not v.parent and not v.is_required)


def _read_files(
    release: Release, paths: Mapping[str, Path], mapping: Mapping[str, Variable]
) -> dict[str, pl.DataFrame]:
    """The published files, each with a row for every participant, in order of id."""
    wanted = dict.fromkeys(variable.file(release) for variable in mapping.values())
    files = {name: read_xpt(paths[name]) for name in wanted if name and name in paths}
    if release.demographics not in files:
        raise BiobankError(f"Release {release.name} lacks {release.demographics}. Add that file.")
    for name, frame in files.items():
        if _ID not in frame.columns:
            raise BiobankError(f"{name} has no {_ID}, so it is not a file of participants.")
        checks.check_participants(name, frame[_ID], files[release.demographics][_ID])
    ids = files[release.demographics].select(_ID).sort(_ID)
    return {
        name: ids.join(
            frame.with_columns(**{recode.IN_FILE: True}), _ID, "left", maintain_order="left"
        )
        for name, frame in files.items()
    }


class _Builder:
    """Collects the columns of one release."""

    def __init__(
        self, release: Release, files: Mapping[str, pl.DataFrame], mapping: Mapping[str, Variable]
    ) -> None:
        self.release, self.files, self.mapping = release, files, mapping
        self.demographics = files[release.demographics]
        self.weighting = Weighting(release, files)
        self.values: dict[str, pl.Series] = {}
        self.reasons: dict[str, pl.Series] = {}
        self.status: dict[str, str] = {}

    def read(self, file: str | None, variables: list[Variable]) -> None:
        """Adds columns that share a file and its codes."""
        release = self.release
        present = [variable for variable in variables if self._is_present(variable, file)]
        if file is None or not present:
            return
        for variable in present:
            self.weighting.assign(variable, file)
        fasting = self.weighting.values.get(FASTING)
        frame = self.files[file].with_columns(self.demographics[_AGE], **{FASTING: fasting})
        uncoded = {e.meta.output_name(): e for v in present for e in recode.uncoded(v, release)}
        given = frame.with_columns(**uncoded).select(recode.as_given(v, release) for v in present)
        for variable in present:
            checks.check_codes(given[variable.name], variable, file)
        frame = frame.hstack(given)
        values = frame.select(recode.value(variable, release) for variable in present)
        for variable, series in zip(present, values, strict=True):
            if variable.bridges_in(release):
                series = recode.bridged(series, variable, release)
            checks.check_plausible(series, variable, file)
            self.values[variable.name] = series
        reasons = frame.with_columns(recode.reason(v, release) for v in present if not v.parent)
        self.reasons |= {variable.name: reasons[variable.name] for variable in present}

    def derive(self, variable: Variable) -> None:
        """Adds a column that is computed from earlier ones, unless a file of theirs is lacking."""
        inputs = recode.inputs(variable, self.release)
        lacking = [s for name in inputs if (s := self.status[name]) not in ("ok", "not_collected")]
        frame = pl.DataFrame([self._column(name) for name in inputs])
        values = frame.select(recode.as_given(variable, self.release)).to_series()
        if lacking or values.count() == 0:
            self.status[variable.name] = next(iter(lacking), "not_collected")
            return
        self.status[variable.name] = "ok"
        self.values[variable.name] = values.cast(variable.dtype)
        self.weighting.derive(variable.name, inputs)

    def finish(self) -> Harmonised:
        identity = self.demographics.select(
            participant_id=pl.col(_ID).cast(pl.Int64),
            cycle=pl.lit(self.release.name),
            is_in_pooled=self.release.is_in_pooled,
        )
        weights = self.weighting.values
        self.values |= {name: weights[name].fill_null(0).alias(name) for name in weights}
        declared = [column.name for column in harmonised_columns(self.mapping)]
        people = identity.hstack([self._column(n) for n in dict.fromkeys(declared + list(weights))])
        names = explained(self.mapping)
        why_missing = identity.hstack([self.reasons[n] for n in names if n in self.reasons]).select(
            "participant_id", "cycle", *(self._reason(name) for name in names)
        )
        design = SurveyDesign.model_validate(self.weighting.design().model_dump())
        in_file = {name: f.filter(recode.IN_FILE).select(_ID) for name, f in self.files.items()}
        return Harmonised(people, why_missing, design, self.status, in_file)

    def _is_present(self, variable: Variable, file: str | None) -> bool:
        """Records whether the release has a variable. It cannot do without a required one."""
        needed = recode.inputs(variable, self.release)
        if skipped := self.release.pick(variable.skipped):
            needed += [name for name in recode.sql(skipped).meta.root_names() if name != _AGE]
        if file is None or file not in self.files:
            status = "not_published" if file else "not_collected"
        else:
            schema = self.files[file].schema
            status = "ok" if all(name in schema for name in needed) else "not_in_file"
            if text := [name for name in needed if schema.get(name) == pl.String]:
                raise BiobankError(f"{text[0]} in {file} holds text. Only numbers can be added.")
        if variable.is_required and status != "ok":
            raise BiobankError(f"{file} lacks {needed[0]}. Check that it is CDC's file.")
        self.status[variable.name] = status
        return status == "ok"

    def _column(self, name: str) -> pl.Series:
        if name in self.values:
            return self.values[name]
        dtype = self.mapping[name].dtype if name in self.mapping else pl.Float64
        return pl.Series(name, dtype=dtype).clear(self.demographics.height)

    def _reason(self, name: str) -> pl.Expr:
        if name not in self.reasons:
            return pl.lit("not_collected", recode.REASON).alias(name)
        return pl.when(self.values[name].is_null()).then(pl.col(name)).alias(name)
