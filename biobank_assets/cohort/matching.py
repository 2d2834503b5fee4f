"""Pairs the inputs of two cohorts, and stops a transfer between different units or codings."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.counts import Libraries, libraries_of, normalised, per_million
from biobank_assets.cohort.info import TopCode, top_coded
from biobank_assets.cohort.values import as_levels, is_number
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.storable import Storable

UNIT_FOLD = 2.0
"""The smallest common change of unit is from kilograms to pounds, 2.2-fold."""
SPREAD_FOLD = 10.0
MOST_CODES = 10
UNSEEN_SHARE = 0.1
_FEWEST_VALUES = 10


class Pairing(Storable):
    """The inputs that two cohorts share."""

    in_source: dict[str, str]
    in_target: dict[str, str]
    """For each of the source's columns, the name that selects it, or its partner."""
    unpaired: tuple[str, ...] = ()
    """Columns of the source's modalities that the target lacks."""
    libraries: Libraries = ()
    """The counts that both cohorts have. On both sides, library sizes are of those alone."""
    counted: dict[str, tuple[str, str]] = {}
    """What selects each of those, in the source and in the target."""
    absent: tuple[str, ...] = ()
    """A frozen model's inputs that the target lacks. They are gaps."""
    undetected: dict[str, str] = {}
    """Its taxa that the target does not list. Each is zero where this other one was counted."""
    top_codes: dict[str, TopCode] = {}
    categories: dict[str, tuple[str, ...]] = {}
    """Its categories, which the target may hold as numbers, or in another letter case."""

    @property
    def columns(self) -> list[str]:
        return list(self.in_source)

    def from_source(self, cohort: Cohort) -> pl.DataFrame:
        return self._read(cohort, self.in_source, side=0)

    def from_target(self, cohort: Cohort) -> pl.DataFrame:
        """The target's columns, under the source's names."""
        return top_coded(self._read(cohort, self.in_target, side=1), self.top_codes)

    def _read(self, cohort: Cohort, selectors: dict[str, str], side: int) -> pl.DataFrame:
        counted = {taxon: both[side] for taxon, both in self.counted.items()}
        values = per_million(_selected(cohort, counted | selectors), self.libraries)
        values = values.with_columns(_spelled_as(values[c], v) for c, v in self.categories.items())
        gap = pl.Series(dtype=pl.Float64).clear(len(cohort))
        return pl.DataFrame(
            {name: values[name] for name in selectors}
            | {taxon: values[beside] * 0 for taxon, beside in self.undetected.items()}
            | dict.fromkeys(self.absent, gap)
        )


def pair_inputs(
    source: Cohort,
    target: Cohort,
    names: str | Iterable[str],
    optional: Iterable[str] = (),
    *,
    predicts: Collection[str] = (),
    libraries: Libraries | None = None,
) -> Pairing:
    """Pairs by name, then by role, then by name without its letter case and punctuation.

    Of `optional`, the columns that both cohorts have are paired too. `libraries` are those of a
    model that is already trained. Counts in none are scaled by their own cohort's library sizes.
    """
    names = [names] if isinstance(names, str) else list(names)
    needed = source.locate(names)
    extra = (name for name in optional if source.has(name) and name not in needed)
    located = needed | {c: m for c, m in source.locate(extra).items() if c not in needed}
    partners = partners_in(target, list(located), source.info.roles)
    outright = source.locate(name for name in names if name not in source.columns)
    if lacking := [column for column in outright if column not in partners]:
        raise BiobankError(
            f"Cohort {target.name!r} has no column to pair with {lacking[0]!r} of {source.name!r}. "
            f"{did_you_mean(lacking[0], sorted(target.holders))} Give one of them a `rename`."
        )
    if needed and not needed.keys() & partners.keys():
        raise BiobankError(
            f"Cohorts {source.name!r} and {target.name!r} share no column of "
            f"{', '.join(map(repr, names))}. Make their names agree with `rename`."
        )
    paired = {column: modality for column, modality in located.items() if column in partners}
    whole = libraries_of(source, (source.selector(*item) for item in paired.items()), predicts)
    holder = {taxon: modality for modality, taxa in whole.items() for taxon in taxa}
    theirs = partners_in(target, list(holder), source.info.roles)
    if libraries is None:
        libraries = tuple(tuple(t for t in taxa if t in theirs) for taxa in whole.values())
    if any(len(taxa) < 2 or not theirs.keys() >= set(taxa) for taxa in libraries):
        raise BiobankError(
            f"Cohorts {source.name!r} and {target.name!r} share too few columns of counts to put "
            "them on one scale. Make their names agree with `rename`."
        )
    return Pairing(
        libraries=libraries,
        counted={
            t: (source.selector(t, holder[t]), target.selector(theirs[t], holder[t]))
            for taxa in libraries
            for t in taxa
        },
        in_source={c: source.selector(c, modality) for c, modality in paired.items()},
        in_target={c: target.selector(partners[c], modality) for c, modality in paired.items()},
        unpaired=tuple(column for column in needed if column not in partners),
    )


def check_shift(
    pairing: Pairing, source: Cohort, target: Cohort, accept: Iterable[str] = ()
) -> None:
    """Refuses inputs whose values differ between the cohorts as another unit or coding would."""
    if source.name == target.name:
        return
    accepted = source.locate(accept)
    ours, theirs = pairing.from_source(source), pairing.from_target(target)
    judged = {name: (ours[name], theirs[name]) for name in pairing.columns if name not in accepted}
    for name in pairing.counted.keys() | (_taxa(source) if target.info.counts else set()):
        judged.pop(name, None)  # all are per million, and each may be rare in one place
    found = [f"{name!r} {why}" for name, pair in judged.items() if (why := describe_shift(*pair))]
    if (sex := source.info.roles.get("sex", "")) in judged and ours[sex].dtype != pl.String:
        other = pairing.in_target[sex]
        if may_be_opposite_sexes(sex, other):
            found.append(f"{sex!r} and {other!r} may mark opposite sexes")
    refuse_differences(f"Inputs differ from cohort {source.name!r} to {target.name!r}", found)


def may_be_opposite_sexes(column: str, other: str) -> bool:
    """Whether only one of two 0/1 columns is named for women."""
    return ("female" in column.lower()) != ("female" in other.lower())


def refuse_differences(heading: str, differences: list[str]) -> None:
    """Stops at inputs that are in other units or codings, if there are any."""
    if differences:
        more = f"; and {len(differences) - 3:,} more" if len(differences) > 3 else ""
        raise BiobankError(
            f"{heading}: {'; '.join(differences[:3])}{more}. Make them agree with `convert` or "
            "`recode` in a modality, or list them under the study's `accept_shift` if the "
            "difference is real."
        )


def describe_shift(ours: pl.Series, theirs: pl.Series) -> str | None:
    """Why two samples of a variable look like different units or codings, if they do."""
    ours, theirs = (_comparable(values) for values in (ours, theirs))
    if min(len(ours), len(theirs)) < _FEWEST_VALUES:
        return None
    if (
        ours.dtype != theirs.dtype
        or ours.dtype == pl.String
        or _is_coded(ours)
        or _is_coded(theirs)
    ):
        return _other_coding(ours, theirs)
    return _other_unit(ours.filter(ours != 0), theirs.filter(theirs != 0))


def _spelled_as(column: pl.Series, levels: tuple[str, ...]) -> pl.Series:
    text = as_levels(column)
    spelled = {level.casefold(): level for level in levels}
    others = (value for value in text.drop_nulls().unique() if value not in levels)
    return text.replace({value: spelled.get(value.casefold(), value) for value in others})


def _taxa(cohort: Cohort) -> set[str]:
    return {name for modality in cohort.info.counts for name in cohort.columns.get(modality, ())}


def _other_coding(ours: pl.Series, theirs: pl.Series) -> str | None:
    """Flags two sets of codes that each have values which the other lacks."""
    if ours.dtype == theirs.dtype:
        unseen = [
            1 - a.is_in(b.implode()).sum() / len(a) for a, b in [(ours, theirs), (theirs, ours)]
        ]
        if min(unseen) < UNSEEN_SHARE:
            return None
        if ours.dtype != pl.String and not (_is_coded(ours) and _is_coded(theirs)):
            return _other_unit(ours.filter(ours != 0), theirs.filter(theirs != 0))
    return f"looks like another coding ({_examples(ours)} against {_examples(theirs)})"


def _other_unit(ours: pl.Series, theirs: pl.Series) -> str | None:
    """Flags disjoint interquartile ranges with a twofold median, or a tenfold ratio of IQRs."""
    if min(len(ours), len(theirs)) < _FEWEST_VALUES:
        return None
    (low, middle, high), (other_low, other_middle, other_high) = map(_quartiles, (ours, theirs))
    are_apart = high < other_low or other_high < low
    if are_apart and not 1 / UNIT_FOLD < other_middle / (middle or 1e-300) < UNIT_FOLD:
        return f"looks like another unit (median {middle:.3g} against {other_middle:.3g})"
    narrow, wide = sorted([high - low, other_high - other_low])
    if min(low, other_low) < 0 < narrow < wide / SPREAD_FOLD:
        spreads = f"{high - low:.3g} against {other_high - other_low:.3g}"
        return f"looks like another scale (spread {spreads})"
    return None


def _quartiles(values: pl.Series) -> list[float]:
    """The quartiles, with the outer two widened by two standard errors against false alarms."""
    outer = max(0.0, 0.25 - 2 * (0.25 * 0.75 / len(values)) ** 0.5)
    return [values.quantile(share) or 0.0 for share in (outer, 0.5, 1 - outer)]


def _comparable(values: pl.Series) -> pl.Series:
    if is_number(values):
        return values.cast(pl.Float64).drop_nans().drop_nulls()
    return values.cast(pl.String).drop_nulls()


def _is_coded(values: pl.Series) -> bool:
    return bool((values == values.round()).all()) and values.n_unique() <= MOST_CODES


def _examples(values: pl.Series) -> str:
    distinct = values.unique().sort()
    shown = (value if isinstance(value, str) else f"{value:g}" for value in distinct.head(4))
    return "/".join(shown) + ("/..." if len(distinct) > 4 else "")


def partners_in(target: Cohort, columns: list[str], roles: Mapping[str, str]) -> dict[str, str]:
    """The target's column for each of these that it has. None is paired twice."""
    partners = {column: column for column in columns if column in target.holders}
    for role, column in roles.items():
        theirs = target.info.roles.get(role)
        if theirs and column in columns and theirs not in partners.values():
            partners.setdefault(column, theirs)
    ours = _by_plain_name(column for column in columns if column not in partners)
    free = _by_plain_name(target.holders.keys() - set(partners.values()))
    return partners | {ours[name]: free[name] for name in ours if name in free}


def _by_plain_name(columns: Iterable[str]) -> dict[str, str]:
    """Leaves out columns that only punctuation tells apart. Signs count: CD4+ is not CD4-."""
    plain = {c: re.sub(r"^x(?=\d)|[^\w+%-]|_|-(?=\w)", "", c.casefold()) for c in columns}
    counts = Counter(plain.values())
    return {name: column for column, name in plain.items() if counts[name] == 1}


def _selected(cohort: Cohort, selectors: dict[str, str]) -> pl.DataFrame:
    """A column that these releases lack is null."""
    present = {name: selects for name, selects in selectors.items() if cohort.has(selects)}
    found = dict(zip(present, normalised(cohort, present.values()), strict=True))
    absent = pl.Series(dtype=pl.Float64).clear(len(cohort))
    return pl.DataFrame({name: found.get(name, absent) for name in selectors})
