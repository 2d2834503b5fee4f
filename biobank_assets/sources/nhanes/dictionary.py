"""The data dictionary: where each column comes from in each release, and where it jumps."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from biobank_assets.sources.nhanes import recode
from biobank_assets.sources.nhanes.added.rows import names_in_summary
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
_SHARP_MEAN = 0.3
"""In standard deviations. Nobody has read the notes on an added variable, so less is flagged."""
_ENOUGH = 100
_READ = ("ok", "not_in_file", "in_other_file")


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
            "scale": variable.scale if _is_on_one_scale(variable) else None,
            "jump": variable.change if not variable.parent else None,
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
        variable = mapping.get(name)  # a flag or a table's column that the user added has none
        if variable and not (variable.parent or variable.is_code) and row["status"] in _READ:
            row["jump"] = _jump(last[name], row, variable.is_added) if name in last else None
            explanation = explanations.get((name, row["cycle"]))
            if row["jump"] and variable.is_added:
                explanation = _why_added_jumps(variable, last[name], row)
            row["jump_explanation"] = row["jump"] and explanation
            last |= {name: row} if row["n"] else {}
        compared.append(row)
    return DICTIONARY.from_rows(compared).sort("column_name", "cycle")


def _why_added_jumps(
    variable: Variable, before: Mapping[str, Any], now: Mapping[str, Any]
) -> str | None:
    is_of_coverage = re.fullmatch(r"Since \S+ coverage \S+ to \S+", now["jump"])
    if is_of_coverage and now["weight"] not in (None, before["weight"]):
        return "One of the two releases measured it in a subsample, which has its own weight."
    return "Accepted in biobank.yaml." if variable.accepts_changes else None


def _is_on_one_scale(variable: Variable) -> bool:
    return not variable.is_added and any(bridge.back for bridge in variable.bridges)


def _source(variable: Variable, release: Release) -> dict[str, str | None]:
    names, readings = recode.inputs(variable, release), variable.readings(release)
    if variable.summary:
        names, readings = tuple(names_in_summary(variable.summary)), (variable.summary,)
    codes = {name: variable.codes_in(release, name) for name in names}
    steps = [f"mean of {', '.join(readings)}"] if len(readings) > 1 else list(readings)
    steps += [f"{code:g} = {str(meaning).lower()}" for code, meaning in variable.values.items()]
    missing = [f"{n}: {', '.join(f'{code:g}' for code in c)}" for n, c in codes.items() if c]
    bridges = [f"{equation} ({bridge.why})" for equation, bridge in variable.equations(release)]
    if variable.is_of_table:
        return {"source_file": variable.file(release)}
    return {
        "source_file": variable.file(release),
        "source_variables": ", ".join(names),
        "recode": "; ".join(steps),
        "missing_codes": "; ".join(missing) or None,
        "bridge": "; then ".join(bridges) or None,
        "wording": variable.wording,
        "labels": variable.labels,
        "detection_flag": release.pick(variable.below_detection),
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
    figures |= {"mean": values.mean(), "sd": values.std()}  # type: ignore[dict-item]
    return figures | {"median": median, "interquartile_range": high - low}  # type: ignore[operator]


def _jump(before: Mapping[str, Any], now: Mapping[str, Any], is_added: bool) -> str | None:
    """A new unit would move the median, and a new name or skip pattern the coverage."""
    changes = [now["jump"]] if now["jump"] else []
    if min(before["n"], now["n"]) >= _ENOUGH:
        if _has_moved(before, now):
            changes.append(f"median {before['median']:.3g} to {now['median']:.3g}")
        elif is_added and now["sd"] and abs(now["mean"] - before["mean"]) > _SHARP_MEAN * now["sd"]:
            changes.append(f"mean {before['mean']:.3g} to {now['mean']:.3g}")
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
