"""The checks that decide whether a release is stored."""

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.mapping import ROUTINE, Variable

SENTINELS = tuple(float(digit * width) for width in range(1, 7) for digit in "79")
"""The codes by which CDC marks a refusal or "don't know", whichever fit above the true values."""

_CODES = (*SENTINELS, *(float(digit * width) for width in range(3, 7) for digit in "568"))
_MOST_OUTSIDE = 0.05
_UNMAPPED = "CDC may have changed it: update biobank-assets."


def check_one_row_each(file: str, ids: pl.Series) -> None:
    if ids.n_unique() < ids.len():
        raise BiobankError(f"{file} has several rows for a person. Replace it with CDC's file.")


def check_dispensable(variable: Variable, absent: tuple[str, ...], file: str | None) -> None:
    """Refuses a new release that has renamed a routine input, on which every model rests."""
    if variable.modality == ROUTINE and not variable.is_added:
        raise BiobankError(
            f"{file} lacks {absent[0]}, the source of {variable.name!r}. {_UNMAPPED}"
        )


def check_codes(given: pl.Series, variable: Variable, file: str) -> None:
    """Refuses codes that the mapping gives no meaning, so that none is read as a measurement."""
    if variable.values:
        if unknown := sorted(set(given.drop_nulls().unique()) - set(variable.values)):
            remedy = "List each under `values` or `missing`." if variable.is_added else _UNMAPPED
            raise BiobankError(
                f"{variable.name!r} has codes without a meaning in {file}: "
                f"{_listed(unknown)}. {remedy}"
            )
    elif variable.is_added and not variable.summary and given.dtype.is_numeric():
        check_undocumented(given, variable, file)


def check_undocumented(values: pl.Series, variable: Variable, file: str) -> None:
    """Refuses, in a variable of the user's, what looks like a code and is not in its codebook."""
    codes = _undeclared(values, variable) if variable.may_hide_codes else []
    if variable.documented is not None:
        found = values.drop_nulls().unique().sort()
        suspects = found if variable.is_category else found.filter(found.is_in(_CODES))
        ranges = variable.documented
        codes = [c for c in suspects if not any(low <= c <= high for low, high in ranges)]
    if codes:
        raise BiobankError(
            f"{variable.name!r} has {_listed(codes)} in {file}, which look like codes for a "
            "missing answer. List them under `missing`, or write `missing: []` if they are values."
        )


def check_plausible(values: pl.Series, variable: Variable, file: str) -> None:
    """Refuses what a new unit or a new code would cause. A few extreme values are left alone."""
    if variable.plausible is None or variable.is_added:
        return
    low, high = variable.plausible
    outside = values.filter((values < low) | (values > high))
    if len(outside) > _MOST_OUTSIDE * values.count() or set(outside) & set(SENTINELS):
        raise BiobankError(
            f"{variable.name!r} in {file} has {len(outside):,} of {values.count():,} values "
            f"outside {low:g} to {high:g}, such as {outside[0]:g}. {_UNMAPPED}"
        )


def _undeclared(values: pl.Series, variable: Variable) -> list[float]:
    """Sentinels that a gap parts from all other values, and that are as wide as those declared."""
    declared = [codes for by_span in variable.codes.values() for codes in by_span.values()]
    width = min((len(f"{code:.0f}") for codes in declared for code in codes), default=1)
    if not (values == values.round()).all():
        width = max(width, 2)
    highest: float = values.filter(~values.is_in(_CODES)).max() or 0  # type: ignore[assignment]
    apart = values.filter(values > max(highest + 1, 1.2 * highest)).unique().sort()
    return [code for code in apart if len(f"{code:.0f}") >= width]


def _listed(codes: list[float]) -> str:
    return ", ".join(f"{code:g}" for code in codes[:6]) + ", ..." * (len(codes) > 6)
