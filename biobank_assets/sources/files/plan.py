"""What a cohort needs of each of its files, and which samples they hold."""

from collections.abc import Callable
from itertools import compress

import polars as pl

from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.settings.file import File
from biobank_assets.sources.files.adapting import adapted
from biobank_assets.sources.files.cells import Cells
from biobank_assets.sources.files.formats.layout import fold
from biobank_assets.sources.files.modalities import expect_modality
from biobank_assets.sources.files.outcomes.reading import expect_timed
from biobank_assets.sources.files.parts import Part, open_part, respelled
from biobank_assets.sources.files.releases import PLACEHOLDER
from biobank_assets.sources.files.roles import role_of
from biobank_assets.sources.files.roster import Roster, sample_ids
from biobank_assets.sources.files.settings import FilesCohort
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.files.visits import describe_samples, describing_columns


class ReadingPlan:
    """Opens every file, and notes the columns that each use of it needs."""

    def __init__(self, folder: Folder, settings: FilesCohort) -> None:
        self._folder, self._settings = folder, settings
        person = settings.person_column
        self._person = person.column if person and not person.pattern else None
        self._ids = [*settings.key, *filter(None, [self._person])]
        self.listing = self._open("samples", settings.samples) if settings.samples else None
        self.labels = {
            name: self._open(f"labels.{name}", label).expect(label.named_columns)
            for name, label in settings.labels.items()
        }
        self.outcomes = {
            name: expect_timed(self._open(f"outcomes.{name}", outcome), outcome)
            for name, outcome in settings.outcomes.items()
        }
        ends = settings.follow_up
        self.ends = expect_timed(self._open("follow_up", ends), ends) if ends else None
        self.modalities, self.settings_of, self.chosen = {}, {}, {}
        for name, given in settings.modalities.items():
            modality = self.settings_of[name] = adapted(folder, given, self._ids)
            part = self.modalities[name] = self._open(f"modalities.{name}", modality)
            self.chosen[name] = expect_modality(part, modality, self._reserved(part))
        self._describing = self._describing_parts()
        self._holders = {
            c: self._holder(c)
            for c in filter(None, [*settings.design_columns, settings.birth_date])
        }

    def column(self, roster: Roster, column: str, read: Callable[[Cells], pl.Series]) -> pl.Series:
        """A column of the sampling design, or the date of birth, for each sample."""
        part = self._holders[column]
        known = roster.samples["person_id" if part.is_per_person else "sample_id"]
        found = part.identified
        ids = respelled(found.ids, known)
        is_used = ids.is_in(known.implode())
        values = read(found.rows.filter(is_used)[column])
        given = pl.DataFrame({"id": ids.filter(is_used), "value": values}).unique(
            "id", keep="first"
        )
        return known.to_frame("id").join(given, "id", "left", maintain_order="left")["value"]

    def _holder(self, column: str) -> Part:
        """The first file that has a column."""
        parts = [self.listing, *self.modalities.values(), *self.labels.values()]
        files = [part for part in [*parts, *self.outcomes.values(), self.ends] if part]
        if holder := next((part for part in files if column in part.file), None):
            is_weight = column == self._settings.weight
            return holder.expect(numbers=[column]) if is_weight else holder.expect([column])
        advice = did_you_mean(column, (c for part in files for c in part.file.columns))
        raise BiobankError(f"No file of the cohort has the column {column!r}. {advice}")

    def samples(self) -> pl.DataFrame:
        """The cohort's samples. A person's visits are counted over all that any file knows of."""
        per_sample = [part for part in self.modalities.values() if not part.is_per_person]
        if not (listed := [self.listing] if self.listing else per_sample):
            key = ", ".join(map(repr, self._settings.key))
            raise BiobankError(f"No modality's file has the columns that name a sample: {key}.")
        ids = sample_ids(listed)
        others = (respelled(part.identified.ids, ids) for part in self._describing)
        known = pl.concat([ids, *others]).unique() if self._settings.person_column else ids
        samples = describe_samples(known, self._describing, self._settings)
        samples = samples.filter(pl.col("sample_id").is_in(ids.implode()))
        own = [part for part in self.modalities.values() if PLACEHOLDER in part.settings.path]
        if not own:
            return samples
        self._check_visits_are_known()
        samples = samples.filter(pl.any_horizontal(_has_rows(samples, part) for part in own))
        if samples.is_empty():
            raise BiobankError(f"No id of {own[0].file.name} is in {listed[0].file.name}.")
        return samples

    def _check_visits_are_known(self) -> None:
        """A release alone cannot tell whether a person's first visit was in an earlier one."""
        settings = self._settings
        timed = [*self.outcomes.values(), *filter(None, [self.ends])]
        from_first = [p for p in timed if p.is_per_person and getattr(p.settings, "time", None)]
        when = settings.visit.column if settings.visit else settings.date
        is_shared = (
            when in p.text and PLACEHOLDER not in p.settings.path for p in self._describing
        )
        if when and from_first and not any(is_shared):
            raise BiobankError(
                f"{from_first[0].name} is timed from each person's first visit, which may be in "
                "another release. List every visit in one file, as `samples`, or use dates."
            )

    def outcome_columns(self, modality: Part) -> set[str]:
        """The folded names that, in a modality's file, say what happened to people later."""
        return {
            fold(column)
            for part in [*self.outcomes.values(), *filter(None, [self.ends])]
            for column in part.settings.named_columns
            if part.file.name == modality.file.name or not self._has_role(column)
        }

    def _reserved(self, part: Part) -> set[str]:
        settings = self._settings
        labels = [label.column for label in settings.labels.values()]
        named = [*settings.key, *describing_columns(settings), *settings.barred, *labels]
        named += filter(None, [*settings.design_columns, settings.birth_date])
        keys = {fold(column) for column in named if not self._has_role(column)}
        return keys | self.outcome_columns(part)

    def _has_role(self, column: str) -> bool:
        named = [*filter(None, self._settings.roles.values()), *(self._settings.covariates or ())]
        return role_of(column) is not None or fold(column) in map(fold, named)

    def _describing_parts(self) -> list[Part]:
        """The files in which a sample's person, visit and date are looked for, in order."""
        parts = [*filter(None, [self.listing]), *self.modalities.values(), *self.labels.values()]
        parts += [part for part in self.outcomes.values() if part.repeats_by == ()]
        wanted = describing_columns(self._settings)
        for part in parts:
            later = self.outcome_columns(part) if part.name.startswith("outcomes.") else ()
            is_described = [c in part.file and fold(c) not in later for c in wanted]
            part.expect(() if part.is_per_person else compress(wanted, is_described))
        return [part for part in parts if not part.is_per_person]

    def _open(self, name: str, file: File) -> Part:
        return open_part(self._folder, name, file, self._settings.key, self._person)


def _has_rows(samples: pl.DataFrame, part: Part) -> pl.Series:
    known = samples["person_id" if part.is_per_person else "sample_id"]
    return known.is_in(respelled(part.identified.ids, known).implode())
