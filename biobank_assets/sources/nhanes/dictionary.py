"""The data dictionary: where each column comes from in each release, and where it jumps."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes import recode
from biobank_assets.sources.nhanes.cohort import IS_STUDIED
from biobank_assets.sources.nhanes.harmonise import Harmonised
from biobank_assets.sources.nhanes.mapping import Variable, read_yaml
from biobank_assets.sources.nhanes.releases import Release
from biobank_assets.sources.nhanes.tables import DICTIONARY

_SHARP_RATIO = 1.5
"""The smallest usual change of unit, pounds to kilograms, is 2.2."""
_SHARP_SHIFT = 0.5
"""In interquartile ranges, like `_NOISE`, below which the ratio of two medians means nothing."""
_NOISE = 0.1
_SHARP_SHARE = 0.03
_ENOUGH = 100


def describe(release: Release, read: Harmonised, mapping: Mapping[str, Variable]) -> pl.DataFrame:
    """A release's rows of the dictionary, without the jumps."""
    adults = read.people.filter(IS_STUDIED)
    return DICTIONARY.from_rows(
        {
            "column_name": name,
            "cycle": release.name,
            "modality": variable.modality,
            "description": variable.about,
            "unit": variable.unit,
            "status": read.status[name],
            "weight": read.design.weight_of[release.name].get(name),
            "reason": variable.why or None,
            **(_source(variable, release) if read.status[name] != "not_collected" else {}),
            **_figures(adults[name]),
        }
        for name, variable in mapping.items()
    )


def with_jumps(rows: pl.DataFrame, mapping: Mapping[str, Variable]) -> pl.DataFrame:
    """The rows of all releases, each compared with the last earlier one that has the column."""
    explanations = {
        (column, release): entry["why"]
        for entry in read_yaml("jumps")
        for column in entry["columns"]
        for release in entry["in"]
    }
    last: dict[str, dict[str, Any]] = {}
    compared = []
    for row in rows.sort("cycle", maintain_order=True).iter_rows(named=True):
        name = row["column_name"]
        is_measure = mapping[name].parent is None and not mapping[name].is_code
        if row["status"] in ("ok", "not_in_file") and is_measure:
            row["jump"] = _jump(last[name], row) if name in last else None
            row["jump_explanation"] = row["jump"] and explanations.get((name, row["cycle"]))
            last |= {name: row} if row["n"] else {}
        compared.append(row)
    return DICTIONARY.from_rows(compared).sort("column_name", "cycle")


def refuse_unread(rows: pl.DataFrame, mapping: Mapping[str, Variable]) -> None:
    """Refuses a variable of the user's that no release has, which is most likely a typing error."""
    for name in (name for name, variable in mapping.items() if variable.is_added):
        own = rows.filter(column_name=name)
        if "ok" not in own["status"]:
            sought = own.drop_nulls("source_file").sort(pl.col("status") != "not_in_file")
            cause = "its spans of years hold no release"
            for row in sought.head(1).iter_rows(named=True):
                file, variable = row["source_file"], row["source_variables"]
                is_read = row["status"] == "not_in_file"
                cause = f"{file} has no {variable}" if is_read else f"the source has no {file}"
            raise BiobankError(
                f"No NHANES release has the variable {name!r}; for one, {cause}. Check its `file` "
                "and `variable` in biobank.yaml."
            )


def _source(variable: Variable, release: Release) -> dict[str, str | None]:
    names, readings = recode.inputs(variable, release), variable.readings(release)
    codes = {name: variable.codes_in(release, name) for name in names}
    steps = [f"mean of {', '.join(readings)}" if len(readings) > 1 else readings[0]]
    steps += [f"{code:g} = {str(meaning).lower()}" for code, meaning in variable.values.items()]
    missing = [f"{n}: {', '.join(f'{code:g}' for code in c)}" for n, c in codes.items() if c]
    bridges = [f"{bridge.apply} ({bridge.why})" for bridge in variable.bridges_in(release)]
    return {
        "source_file": variable.file(release),
        "source_variables": ", ".join(names),
        "recode": "; ".join(steps),
        "missing_codes": "; ".join(missing) or None,
        "bridge": "; then ".join(bridges) or None,
    }


def _figures(values: pl.Series) -> dict[str, Any]:
    figures = {
        "n": values.count(),
        "coverage": values.count() / len(values) if len(values) else None,
    }
    if values.dtype == pl.Boolean:
        return figures | {"median": values.mean()}
    if values.dtype == pl.String or values.count() == 0:
        return figures
    low, median, high = values.quantile([0.25, 0.5, 0.75], "linear")
    return figures | {"median": median, "interquartile_range": high - low}  # type: ignore[operator]


def _jump(before: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    """A new unit would move the median, and a new name or skip pattern the coverage."""
    changes = []
    if min(before["n"], now["n"]) >= _ENOUGH and _has_moved(before, now):
        changes.append(f"median {before['median']:.3g} to {now['median']:.3g}")
    if max(before["n"], now["n"]) >= _ENOUGH and _is_sharp(before["coverage"], now["coverage"]):
        changes.append(f"coverage {before['coverage']:.0%} to {now['coverage']:.0%}")
    return f"Since {before['cycle']}: {', '.join(changes)}" if changes else None


def _has_moved(before: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    old, new = before["median"], now["median"]
    if new is None:
        return False
    if now["interquartile_range"] is None:
        return _is_sharp(old, new) and abs(new - old) > _SHARP_SHARE
    spread = max(before["interquartile_range"], now["interquartile_range"])
    if _is_sharp(old, new):
        return abs(new - old) > _NOISE * spread
    return abs(new - old) > _SHARP_SHIFT * spread > 0


def _is_sharp(old: float | None, new: float | None) -> bool:
    if old is None or new is None:
        return False
    return max(abs(old), abs(new)) > _SHARP_RATIO * min(abs(old), abs(new))
