"""Pairs the inputs of two cohorts, and stops a transfer between different units or codings."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.fitted import Fitted

_UNIT_FOLD = 2.0
"""The smallest common change of unit is from kilograms to pounds, 2.2-fold."""
_SPREAD_FOLD = 10.0
_MOST_CODES = 10
_UNSEEN_SHARE = 0.1
_FEWEST_VALUES = 10


class Pairing(Fitted):
    """The inputs that two cohorts share."""

    columns: list[str]
    """Under the source's names."""
    in_source: list[str]
    in_target: list[str]
    """For each, what `Cohort.select` takes."""
    unpaired: tuple[str, ...] = ()
    """Columns of the source's modalities that the target lacks."""

    def from_source(self, cohort: Cohort) -> pl.DataFrame:
        return cohort.select(self.in_source)

    def from_target(self, cohort: Cohort) -> pl.DataFrame:
        """The target's columns, under the source's names."""
        return pl.DataFrame(dict(zip(self.columns, cohort.select(self.in_target), strict=True)))


def pair_inputs(source: Cohort, target: Cohort, names: str | Iterable[str]) -> Pairing:
    """Pairs by name, then by role, then by name without its letter case and punctuation."""
    names = [names] if isinstance(names, str) else list(names)
    located = source.locate(names)
    outright = source.locate(name for name in names if name not in source.columns)
    offered = {column for columns in target.columns.values() for column in columns}
    partners = _partners(source, target, list(located), offered)
    if lacking := [column for column in outright if column not in partners]:
        raise BiobankError(
            f"Cohort {target.name!r} has no column to pair with {lacking[0]!r} of {source.name!r}. "
            f"{did_you_mean(lacking[0], sorted(offered))} Give one of them a `rename`."
        )
    if located and not partners:
        raise BiobankError(
            f"Cohorts {source.name!r} and {target.name!r} share no column of "
            f"{', '.join(map(repr, names))}. Make their names agree with `rename`."
        )
    columns = [column for column in located if column in partners]
    return Pairing(
        columns=columns,
        in_source=[_selector(source, column, located[column]) for column in columns],
        in_target=[_selector(target, partners[column], located[column]) for column in columns],
        unpaired=tuple(column for column in located if column not in partners),
    )


def check_shift(
    pairing: Pairing, source: Cohort, target: Cohort, accept: Iterable[str] = ()
) -> None:
    """Refuses inputs whose values differ between the cohorts as another unit or coding would."""
    if source.name == target.name:
        return
    accepted = source.locate(accept)
    found = [
        f"{ours.name!r} {problem}"
        for ours, theirs in zip(
            pairing.from_source(source), pairing.from_target(target), strict=True
        )
        if ours.name not in accepted and (problem := describe_shift(ours, theirs))
    ]
    if found:
        more = f"; and {len(found) - 3:,} more" if len(found) > 3 else ""
        raise BiobankError(
            f"Inputs differ from cohort {source.name!r} to {target.name!r}: "
            f"{'; '.join(found[:3])}{more}. Make them agree with `convert` or `recode` in a "
            "modality, or list them under the study's `accept_shift` if the difference is real."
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


def _other_coding(ours: pl.Series, theirs: pl.Series) -> str | None:
    """A population may lack some of the other's codes. Another coding has some that it lacks."""
    if ours.dtype == theirs.dtype:
        unseen = [
            1 - a.is_in(b.implode()).sum() / len(a) for a, b in [(ours, theirs), (theirs, ours)]
        ]
        if min(unseen) < _UNSEEN_SHARE:
            return None
        if ours.dtype != pl.String and not (_is_coded(ours) and _is_coded(theirs)):
            return _other_unit(ours.filter(ours != 0), theirs.filter(theirs != 0))
    return f"looks like another coding ({_examples(ours)} against {_examples(theirs)})"


def _other_unit(ours: pl.Series, theirs: pl.Series) -> str | None:
    """The middle halves are apart and the medians twofold so, or one is far more spread out."""
    if min(len(ours), len(theirs)) < _FEWEST_VALUES:
        return None
    (low, middle, high), (other_low, other_middle, other_high) = map(_quartiles, (ours, theirs))
    are_apart = high < other_low or other_high < low
    if are_apart and not 1 / _UNIT_FOLD < other_middle / (middle or 1e-300) < _UNIT_FOLD:
        return f"looks like another unit (median {middle:.3g} against {other_middle:.3g})"
    narrow, wide = sorted([high - low, other_high - other_low])
    if min(low, other_low) < 0 < narrow < wide / _SPREAD_FOLD:
        return f"looks like another scale (quartiles {low:.3g} to {high:.3g} against {other_low:.3g} to {other_high:.3g})"
    return None


def _quartiles(values: pl.Series) -> list[float]:
    return [values.quantile(share) or 0.0 for share in (0.25, 0.5, 0.75)]


def _comparable(values: pl.Series) -> pl.Series:
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return values.cast(pl.Float64).drop_nans().drop_nulls()
    return values.cast(pl.String).drop_nulls()


def _is_coded(values: pl.Series) -> bool:
    return bool((values == values.round()).all()) and values.n_unique() <= _MOST_CODES


def _examples(values: pl.Series) -> str:
    distinct = values.unique().sort()
    shown = (value if isinstance(value, str) else f"{value:g}" for value in distinct.head(4))
    return "/".join(shown) + ("/..." if len(distinct) > 4 else "")


def _partners(
    source: Cohort, target: Cohort, columns: list[str], offered: Collection[str]
) -> dict[str, str]:
    """Each of the target's columns is paired at most once."""
    partners = {column: column for column in columns if column in offered}
    for role, column in source.info.roles.items():
        theirs = target.info.roles.get(role)
        if theirs and column in columns and theirs not in partners.values():
            partners.setdefault(column, theirs)
    ours = _by_plain_name(column for column in columns if column not in partners)
    free = _by_plain_name(set(offered) - set(partners.values()))
    return partners | {ours[name]: free[name] for name in ours if name in free}


def _by_plain_name(columns: Iterable[str]) -> dict[str, str]:
    """Leaves out columns that only punctuation tells apart. Signs count: CD4+ is not CD4-."""
    plain = {c: re.sub(r"^x(?=\d)|[^\w+%-]|_|-(?=\w)", "", c.casefold()) for c in columns}
    counts = Counter(plain.values())
    return {name: column for column, name in plain.items() if counts[name] == 1}


def _selector(cohort: Cohort, column: str, modality: str | None) -> str:
    """A column of the modality with the source's name for it, where there is one."""
    holders = [name for name, columns in cohort.columns.items() if column in columns]
    if len(holders) == 1 and column in cohort.columns:
        return f"{holders[0]}.{column}"
    return f"{modality}.{column}" if modality in holders else column
