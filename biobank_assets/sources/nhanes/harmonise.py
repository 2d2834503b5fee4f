"""From the files of one release to its harmonised table."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import polars as pl

from biobank_assets.cohort.design import SurveyDesign
from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes import checks, recode
from biobank_assets.sources.nhanes.added import prescriptions
from biobank_assets.sources.nhanes.added.rows import names_in_summary, one_row_each
from biobank_assets.sources.nhanes.mapping import FASTING, ID, TABLE, Variable, harmonised_columns
from biobank_assets.sources.nhanes.releases import RELEASES, Release
from biobank_assets.sources.nhanes.tables import REASON
from biobank_assets.sources.nhanes.weighting import Weighting, is_weight
from biobank_assets.sources.xpt import read_xpt

_AGE = "RIDAGEYR"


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
    release: Release,
    paths: Mapping[str, Path],
    mapping: Mapping[str, Variable],
    tables: Mapping[str, pl.DataFrame] | None = None,
) -> Harmonised:
    """A release, from the path of each file that CDC has published for it.

    `tables` has the release's rows of the user's own files, by `TABLE` and their name.
    """
    files = _read_files(release, paths, mapping) | dict(tables or {})
    builder = _Builder(release, _aligned(files, release), mapping)
    measured = [variable for variable in mapping.values() if not variable.is_derived]
    for (file, _), variables in groupby(measured, lambda v: (_file(v, release), v.codes)):
        builder.read(file, list(variables))
    for variable in mapping.values():
        if variable.is_derived:
            builder.derive(variable)
    return builder.finish()


def explained(mapping: Mapping[str, Variable]) -> tuple[str, ...]:
    """The columns whose missing values have a reason: those that are read from CDC's files."""
    read = (v for v in mapping.values() if not (v.is_derived or v.is_of_table))
    return tuple(v.name for v in read if not (v.parent or v.is_required))


def _file(variable: Variable, release: Release) -> str | None:
    file = variable.file(release)
    return TABLE + variable.modality if file and variable.is_of_table else file


def _read_files(
    release: Release, paths: Mapping[str, Path], mapping: Mapping[str, Variable]
) -> dict[str, pl.DataFrame]:
    """The published files, with what the mapping reads in them."""
    readers: dict[str, list[Variable]] = {}
    for variable in mapping.values():
        if (file := _file(variable, release)) and file in paths:
            readers.setdefault(file, []).append(variable)
    if release.demographics not in readers:
        raise BiobankError(f"Release {release.name} lacks {release.demographics}. Add that file.")

    def read(file: str) -> pl.DataFrame:
        variables = readers[file]
        summaries = [variable.summary for variable in variables if variable.summary]
        wanted = {ID, *(name for v in variables for name in recode.needed(v, release))}
        wanted |= {n for sql in summaries for n in (*names_in_summary(sql), *prescriptions.NEEDED)}
        frame = read_xpt(paths[file], lambda n: n.upper() in wanted or is_weight(n.upper()))
        frame = frame.rename(str.upper)
        if ID not in frame.columns:
            raise BiobankError(f"{file} has no {ID}, so it is not a file of participants.")
        frame = frame.with_columns(pl.col(ID).cast(pl.Int64))
        if not all(variable.is_added for variable in variables):
            checks.check_one_row_each(file, frame[ID])
        if added := [variable for variable in variables if variable.is_added]:
            return one_row_each(file, frame, added, release, paths.get(prescriptions.DRUGS))
        return frame

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return dict(zip(readers, pool.map(read, readers), strict=True))


def _aligned(files: Mapping[str, pl.DataFrame], release: Release) -> dict[str, pl.DataFrame]:
    """Each with a row for every participant, in order of id."""
    ids, aligned = files[release.demographics].select(ID).sort(ID), {}
    for file, rows in files.items():
        marked = rows.with_columns(**{recode.IN_FILE: True})
        aligned[file] = ids.join(marked, ID, "left", maintain_order="left")
        if not aligned[file][recode.IN_FILE].count():
            raise BiobankError(f"{file} holds nobody of its release. Replace it with CDC's file.")
    return aligned


@lru_cache(16)
def _nulls(dtype: pl.DataType, rows: int) -> pl.Series:
    """Shared by the hundreds of columns that a release lacks."""
    return pl.Series(dtype=dtype).clear(rows)


class _Builder:
    """Collects the columns of one release."""

    def __init__(
        self, release: Release, files: Mapping[str, pl.DataFrame], mapping: Mapping[str, Variable]
    ) -> None:
        self.release, self.files, self.mapping = release, files, mapping
        self.demographics = files[release.demographics]
        self.schemas = {file: {_AGE: pl.Float64, **rows.schema} for file, rows in files.items()}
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
        read = {name for variable in present for name in recode.inputs(variable, release)}
        uncoded = recode.uncoded(present[0], release, read)
        given = frame.with_columns(uncoded).select(recode.as_given(v, release) for v in present)
        for variable in present:
            checks.check_codes(given[variable.name], variable, file)
        frame = frame.hstack(given)
        values = frame.select(recode.value(variable, release) for variable in present)
        for variable, series in zip(present, values, strict=True):
            series = recode.bridged(series, variable, release) if variable.bridges else series
            checks.check_plausible(series, variable, file)
            self.values[variable.name] = series
        reasons = frame.select(recode.reason(v, release) for v in present if not v.parent)
        self.reasons |= reasons.to_dict()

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
            participant_id=ID,
            cycle=pl.lit(self.release.name),
            is_in_pooled=self.release.is_in_pooled,
        )
        weights = self.weighting.values
        self.values |= {name: weights[name].fill_null(0).alias(name) for name in weights}
        declared = [column.name for column in harmonised_columns(self.mapping)]
        people = identity.hstack([self._column(n) for n in dict.fromkeys(declared + list(weights))])
        why_missing = identity.drop("is_in_pooled").hstack(self._why_missing())
        in_file = {
            name: f[ID].filter(f[recode.IN_FILE]).to_frame() for name, f in self.files.items()
        }
        return Harmonised(people, why_missing, self.weighting.finished(), self.status, in_file)

    def _is_present(self, variable: Variable, file: str | None) -> bool:
        """Records whether the release has a variable. It cannot do without a required one."""
        needed = recode.needed(variable, self.release)
        if file is None or file not in self.files:
            status = "not_published" if file else "not_collected"
        else:
            schema = self.schemas[file]
            status = "ok" if all(name in schema for name in needed) else "not_in_file"
            text = [name for name in needed if schema.get(name) == pl.String]
            if text and (variable.holds != "text" or variable.values):
                raise BiobankError(f"{text[0]} in {file} holds text, where numbers are expected.")
        if variable.other_files:
            status = "in_other_file"
        if variable.is_required and needed[0] not in self.demographics:
            raise BiobankError(f"{file} lacks {needed[0]}. Check that it is CDC's file.")
        if status == "not_in_file" and self.release.name not in RELEASES:
            checks.check_dispensable(variable, needed, file)
        self.status[variable.name] = status
        return status == "ok"

    def _column(self, name: str) -> pl.Series:
        if name in self.values:
            return self.values[name]
        dtype = self.mapping[name].dtype if name in self.mapping else pl.Float64
        return _nulls(dtype, self.demographics.height).alias(name)

    def _why_missing(self) -> list[pl.Series]:
        not_collected = pl.repeat(
            "not_collected", self.demographics.height, dtype=REASON, eager=True
        )
        has_value = not_collected.clear(len(not_collected))
        return [
            self.reasons[name].zip_with(self.values[name].is_null(), has_value)
            if name in self.reasons
            else not_collected.alias(name)
            for name in explained(self.mapping)
        ]
