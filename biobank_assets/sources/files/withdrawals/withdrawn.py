"""Who has withdrawn their consent. They are known by checksums, so that no table lists them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.engine.step import WITHDRAWN, id_checksum
from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.parts import plain_ids
from biobank_assets.sources.files.settings import UserCohort
from biobank_assets.sources.files.tables import ID_PROBLEMS
from biobank_assets.sources.files.withdrawals.listing import Entry, Role, read_entries

_IDS = ("person_id", "sample_id")
_ROLE, _IS_ON_THE_LIST = pl.col("role"), pl.col("place").is_not_null()


@dataclass(frozen=True)
class Withdrawals:
    entries: pl.DataFrame
    """Checksums of each id as `written` and as `plain`, its `shape`, its `role`, and its `place`
    in the list, which is null once it has been taken off."""

    @classmethod
    def read(cls, settings: UserCohort, root: Path, releases: Iterable[str]) -> Self:
        file, names = settings.withdrawn, settings.id_names
        found = (e for r in releases if file for e in read_entries(root, r, file, names))
        return cls.of(list(dict.fromkeys(entry for entry in found if entry.text)))

    @classmethod
    def of(cls, entries: Sequence[Entry] = ()) -> Self:
        texts = pl.DataFrame(entries, dict.fromkeys(Entry._fields, pl.String), orient="row")
        shape = _shapes(texts["text"]).alias("shape")
        return cls(checksums_of(texts["text"]).hstack([shape, texts["role"], texts["place"]]))

    def remembering(self, earlier: Self, reinstated: Sequence[str]) -> Self:
        """Adds those who have been taken off the list, unless they are reinstated."""
        back = checksums_of(pl.Series(reinstated, dtype=pl.String))
        kept = (
            earlier.entries.filter(_ROLE != Role.ASIDE)
            .join(self._named, "written", "anti")
            .join(back, "plain", "anti")
            .unique("written")
            .sort("written")
        )
        return type(self)(pl.concat([self.entries, kept.with_columns(place=None)]))

    @property
    def taken_off(self) -> int:
        return self.entries["place"].null_count()

    def match(self, samples: pl.DataFrame) -> tuple[pl.Series, int]:
        """For each sample whether its person has left, and how many lines name nobody."""
        if self.entries.is_empty():
            return pl.repeat(False, samples.height, eager=True), 0
        known = _with_checksums(_ids(samples))
        return self._has_left(samples, known), self._unmatched(samples, known)

    def checksums(self, gone: pl.DataFrame, earlier: pl.LazyFrame | None = None) -> pl.DataFrame:
        """The checksums of every id of these people, given the samples that have left.

        The `earlier` ones stay, since a later export may not have those samples.
        """
        listed = self._named.filter(_ROLE != Role.TITLE)["written"]
        before = [] if earlier is None else [earlier.collect().to_series()]
        found = pl.concat([listed, checksums_of(_ids(gone))["written"], *before])
        return found.unique().sort().to_frame("sha256")

    def _names(self, ids: pl.Series, known: pl.DataFrame) -> pl.Series:
        """Whether each id is listed. Leading zeros and letter case count only where they tell two
        of them apart. `known` has their checksums."""
        is_named = pl.col("written").is_in(self._named["written"].implode()) | (
            pl.col("plain").is_in(self._named["plain"].implode()) & pl.col("plain").is_unique()
        )
        named = known.filter(pl.col("id").is_in(ids.implode())).filter(is_named)["id"]
        return ids.is_in(named.implode()).fill_null(False)

    def _has_left(self, samples: pl.DataFrame, known: pl.DataFrame) -> pl.Series:
        """Whether a sample's person is listed, or any of that person's samples."""
        people, own = (self._names(samples[column], known) for column in _IDS)
        return samples["person_id"].is_in(samples["person_id"].filter(people | own).implode())

    def _unmatched(self, samples: pl.DataFrame, known: pl.DataFrame) -> int:
        """Refuses a line that may hide someone who has withdrawn."""
        shapes = _shapes(known["id"]).unique()
        unique = known.filter(pl.col("plain").is_unique())["plain"].implode()
        is_found = pl.col("written").is_in(known["written"].implode()) | pl.col("plain").is_in(
            unique
        )
        lines = self.entries.filter(_IS_ON_THE_LIST)
        is_named = pl.col("plain").is_in(self._named["plain"].implode())
        for place in lines.filter(_ROLE == Role.ASIDE, is_found, ~is_named)["place"]:
            raise BiobankError(
                f"{place} has several cells, and more than one could be an id of the cohort. "
                "Put one id on each line, or give the list a header that names its id column."
            )
        for place in lines.filter(
            _ROLE != Role.ASIDE, ~is_found, pl.col("plain").is_in(known["plain"].implode())
        )["place"]:
            raise BiobankError(f"{place} could be several of the cohort's ids. Write it in full.")
        people, own = (self._names(samples[column], known) for column in _IDS)
        if (own & ~people).any():
            raise BiobankError(
                "The withdrawal list has the id of a sample. Add the id of its person, so that "
                "none of their other samples can come back."
            )
        usual, shared = set("".join(shapes)), set.intersection(*map(set, shapes), {"9"})
        is_words = ~pl.col("shape").str.contains("9") & (_ROLE != Role.ID) & bool(shared)
        strays = lines.filter(_ROLE != Role.ASIDE, ~is_found, ~is_words)
        for shape, place in strays.select("shape", "place").rows():
            if not shared <= set(shape) <= usual:
                raise BiobankError(
                    f"{place} does not look like the cohort's ids, so someone who has withdrawn "
                    "may have been missed. Leave only the id there, or skip a title with "
                    "`header_row`. The others on the list have been removed."
                )
        return strays["written"].n_unique()

    def removed_from(self, stored: Mapping[str, pl.LazyFrame]) -> dict[str, pl.DataFrame]:
        """Those of a release's stored outputs that change when these people are taken out."""
        samples, before = stored["samples"].collect(), stored[WITHDRAWN].collect()
        news = Withdrawals(
            self.entries.join(before, left_on="written", right_on="sha256", how="anti")
        )
        if news._named.is_empty():
            return {}
        gone = samples.filter(has_left := news._has_left(samples, _with_checksums(_ids(samples))))
        after = self.checksums(gone, before.lazy())
        if after.height == before.height and gone.is_empty():
            return {}
        problems = stored[ID_PROBLEMS.name].collect()
        changed = {
            WITHDRAWN: after,
            ID_PROBLEMS.name: problems.filter(~news.owns(problems["participant_id"], gone)),
        }
        staying = samples.filter(~has_left)[ROW]
        renumbered = pl.col(ROW).replace_strict(
            staying, range(len(staying)), return_dtype=staying.dtype
        )
        for name, rows in stored.items() if gone.height else ():
            if ROW in rows.collect_schema():
                kept = rows.filter(pl.col(ROW).is_in(staying.implode()))
                changed[name] = kept.with_columns(renumbered).collect()
        return changed

    def owns(self, ids: pl.Series, gone: pl.DataFrame) -> pl.Series:
        """Whether each id of some file is of a person who has left, or of one of their visits."""
        if ids.is_empty() or self.entries.is_empty():
            return pl.repeat(False, len(ids), eager=True)
        own = Withdrawals.of([Entry(text, Role.ID, "") for text in _ids(gone)])
        everyone = Withdrawals(pl.concat([self.entries, own.entries]))
        people = ids.str.replace("/.*", "")
        known = _with_checksums(pl.concat([ids, people]).drop_nulls().unique())
        return everyone._names(ids, known) | everyone._names(people, known)

    @property
    def _named(self) -> pl.DataFrame:
        return self.entries.filter(_ROLE != Role.ASIDE)


def _ids(samples: pl.DataFrame) -> pl.Series:
    return pl.concat(samples[column].alias("id") for column in _IDS).unique()


def _plain(ids: pl.Series) -> pl.Series:
    return ids.to_frame().select(plain_ids(pl.first())).to_series()


def checksums_of(ids: pl.Series) -> pl.DataFrame:
    """The checksums of each id as it is `written`, and of its `plain` spelling."""
    written = pl.Series("written", map(id_checksum, ids), pl.String)
    plain = _plain(ids)
    differing = (plain != ids).arg_true()
    others = pl.Series(map(id_checksum, plain.gather(differing)), dtype=pl.String)
    return pl.DataFrame([written, written.alias("plain").scatter(differing, others)])


def _with_checksums(ids: pl.Series) -> pl.DataFrame:
    return checksums_of(ids).with_columns(id=ids)


def _shapes(ids: pl.Series) -> pl.Series:
    """The kinds of character in each id: `9` for digits, `a` for letters, and its other marks."""
    runs = _plain(ids).str.replace_all(r"\p{L}+", "a").str.replace_all(r"\d+", "9")
    return runs.str.split("").list.unique().list.sort().list.join("")
