"""Which files hold each of CDC's variables."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import polars as pl

from biobank_assets.sources.nhanes.releases import RELEASES, Release, stem_of

_COLUMNS = ("variable", "description", "file", "file_description", "first_year", "last_year")
_SECOND_EXAMINATION = re.compile(r"\w+_2_[A-Z]")


class VariableList:
    """A row for each variable of each public file."""

    def __init__(self, rows: Sequence[Sequence[str]], unreadable: Iterable[str] = ()) -> None:
        self._rows = pl.DataFrame(rows, dict.fromkeys(_COLUMNS, pl.String), orient="row").select(
            pl.col("variable", "file").str.to_uppercase(),
            "description",
            "file_description",
            years=pl.format("{}-{}", "first_year", "last_year"),
        )
        # A file's name goes on to name a path and an address.
        self._rows = self._rows.filter(
            pl.col("file").str.contains(r"^[A-Z0-9_]+$"),
            pl.col("years").str.contains(r"^\d{4}-\d{4}$"),
        )
        self.unreadable = tuple(unreadable)
        """The files whose variables are unknown."""

    def files_with(self, variable: str, release: Release) -> list[str]:
        """A release's files that have it, or that may have, being damaged and named like those."""
        everywhere = self._files.get(variable, [])
        found = [file for file, years in everywhere if release.name in _releases(years)]
        stems = {stem_of(file) for file, _ in everywhere}
        found += [file for file in self.unreadable if file in map(release.file_name, stems)]
        return sorted({file for file in found if not is_second_examination(file)})

    def search(self, words: Iterable[str]) -> pl.DataFrame:
        """A row for each variable that has all the words in its name or description, or its file's.

        Those that have the words in their own description come first.
        """

        def has_all(*columns: str) -> pl.Expr:
            text = pl.concat_str(columns, separator=" ").str.to_lowercase()
            return pl.all_horizontal(
                True, *(text.str.contains(word.lower(), literal=True) for word in words)
            )

        words = list(words)
        rows = self._rows.filter(pl.col("variable") != "SEQN").with_columns(
            is_direct=has_all("variable", "description"),
            is_found=has_all("variable", "description", "file", "file_description"),
        )
        found = (
            rows.filter(pl.col("is_found").any().over("variable"))
            .sort("years", "file")
            .group_by("variable")
            .agg(
                description=pl.col("description").filter(pl.col("description") != "").last(),
                files=pl.col("file").unique(maintain_order=True),
                releases=pl.col("years").unique(maintain_order=True),
                is_direct=pl.col("is_direct").any(),
            )
        )
        return found.sort(~pl.col("is_direct"), "variable").drop("is_direct")

    @cached_property
    def _files(self) -> dict[str, list[tuple[str, str]]]:
        files: dict[str, list[tuple[str, str]]] = {}
        for variable, file, years in self._rows.select("variable", "file", "years").iter_rows():
            files.setdefault(variable, []).append((file, years))
        return files


def is_second_examination(file: str) -> bool:
    """Such a file repeats the measurements of a few volunteers, and represents nobody."""
    return _SECOND_EXAMINATION.fullmatch(file) is not None


def _releases(years: str) -> list[str]:
    """A file of 2017-2020 has other ids than one of 2017-2018, and so holds none of its people."""
    held = [name for name, release in RELEASES.items() if release.pick({years: True})]
    return [years] if years in RELEASES else [years, *held]
