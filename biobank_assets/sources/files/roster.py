"""A cohort's samples, and the joining of each file's rows to them by id."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.parts import Part, respelled
from biobank_assets.sources.files.releases import PLACEHOLDER
from biobank_assets.sources.files.table import Folder, Rows
from biobank_assets.sources.files.withdrawals.withdrawn import Withdrawals

_SEE = "See cohorts.id_problems."


@dataclass(frozen=True)
class Joined:
    """A file's rows, in the order of the samples. A person's row comes once for each sample."""

    rows: Rows
    row: pl.Series
    """The `ROW` of the sample that each belongs to."""
    part: Part


class Roster:
    """The samples, less those of people who withdrew. It counts what each join leaves out."""

    def __init__(self, folder: Folder, samples: pl.DataFrame, withdrawals: Withdrawals) -> None:
        """`samples` has `sample_id`, `person_id`, `visit`, `visit_years` and perhaps `date`."""
        has_left, unmatched = withdrawals.match(samples)
        self.withdrawals, self.gone = withdrawals, samples.filter(has_left)
        self.samples = samples.filter(~has_left).sort("sample_id").with_row_index(ROW)
        self.counts: list[dict[str, Any]] = []
        self.problems: list[pl.DataFrame] = []
        self.notice, self._has_releases = folder.notice, folder.has_releases
        if people := self.gone["person_id"].n_unique():
            folder.notice(f"{people:,} people have withdrawn, and are left out.")
        if unmatched:
            files = f"release {folder.release}" if folder.has_releases else "the cohort's files"
            folder.notice(
                f"{unmatched:,} ids on the withdrawal list match nobody in {files}. Check that "
                "they are spelled as they are there."
            )

    def __len__(self) -> int:
        return self.samples.height

    def join(self, part: Part) -> Joined:
        """The rows of a file that belong to these samples."""
        found = part.identified
        found.refuse_disputes(self._have_left)
        known = self.samples["person_id" if part.is_per_person else "sample_id"]
        ids = respelled(found.ids, known)
        pairs = (
            ids.to_frame("id")
            .with_row_index("at")
            .join(pl.DataFrame({"id": known, ROW: self.samples[ROW]}), on="id")
        )
        pairs = pairs.sort(ROW, "at")
        if changed := ids.filter(ids != found.ids).n_unique():
            self.notice(
                f"{part.file.name}: {changed:,} ids match the cohort's only without their leading "
                "zeros or letter case, and were joined so."
            )
        self._count(part, pairs, ids.filter(~ids.is_in(known.implode())))
        return Joined(found.rows.gather(pairs["at"]), pairs[ROW], part)

    def spread(self, row: pl.Series, values: pl.Series) -> pl.Series:
        """A value for every sample, from values for some."""
        given = pl.DataFrame({ROW: row, "value": values})
        joined = self.samples.select(ROW).join(given, ROW, "left", maintain_order="left")
        return joined["value"].alias(values.name)

    def _count(self, part: Part, pairs: pl.DataFrame, unmatched: pl.Series) -> None:
        found, file = part.identified, part.file.name
        unmatched, repeated = self._remaining(unmatched), self._remaining(found.repeated)
        counts = {
            "rows": len(found.ids) + len(found.repeated) + found.without_id,
            "matched": pairs["id"].n_unique(),
            "unmatched": unmatched.n_unique(),
            "absent": len(self) - pairs[ROW].n_unique(),
            "duplicates": len(repeated),
            "without_id": found.without_id,
        }
        self.counts.append({"part": part.name, "file": file, **counts})
        if PLACEHOLDER not in part.settings.path and self._has_releases:
            unmatched = unmatched.clear()  # they are in other releases
        elif len(unmatched) and not counts["matched"]:
            raise BiobankError(
                f"No id of {file} is in the cohort: its {'/'.join(part.key)!r} has "
                f"{unmatched[0]!r}, and the cohort has ids such as "
                f"{self.samples['sample_id'][0]!r}. Set the file's `id`, or `per: person`."
            )
        for problem, ids in {"unmatched": unmatched, "duplicate": repeated}.items():
            listed = ids.unique().sort().to_frame("participant_id")
            self.problems.append(
                listed.with_columns(part=pl.lit(part.name), problem=pl.lit(problem))
            )
        lists_everyone = part.repeats_by is not None
        for count, text in [
            (unmatched.n_unique(), f"ids are not in the cohort, and are left out. {_SEE}"),
            (len(repeated), f"rows repeat an id, and are left out. {_SEE}"),
            (found.without_id, "rows have no id, and are left out."),
            (
                counts["absent"] * lists_everyone,
                f"of the cohort's {len(self):,} samples have no row.",
            ),
        ]:
            if count:
                self.notice(f"{file}: {count:,} {text}")

    def _remaining(self, ids: pl.Series) -> pl.Series:
        """Drops the ids of those who withdrew, who may not be listed anywhere."""
        return ids.filter(~self._have_left(ids))

    def _have_left(self, ids: pl.Series) -> pl.Series:
        return self.withdrawals.owns(ids, self.gone)


def sample_ids(parts: Sequence[Part]) -> pl.Series:
    """Every id of these files."""
    known = pl.Series("id", [], pl.String)
    for part in parts:
        ids = respelled(part.identified.ids, known)
        if ids.is_empty():
            raise BiobankError(f"{part.file.name} has no rows with an id.")
        if len(known) and not ids.is_in(known.implode()).any():
            raise BiobankError(
                f"No id of {part.file.name} is in {parts[0].file.name}: one has {ids.min()!r}, and "
                f"the other {known.min()!r}. Set the file's `id`, or list everyone in `samples`."
            )
        known = pl.concat([known, ids]).unique()
    return known.sort()
