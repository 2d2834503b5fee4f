"""Reads the weights of a published score."""

from pathlib import Path

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.settings.terms import Addend
from biobank_assets.sources.files.reference import Headers, read_fields

_HEADERS: Headers = {
    "column": ("column", "analyte", "input", "variable", "feature", "predictor", "term", "name"),
    "weight": ("weight", "coefficient", "coef", "beta", "estimate"),
    "transform": ("transform",),
    "floor": ("floor",),
    "fill": ("fill",),
    "center": ("center", "centre"),
    "mean": ("mean",),
    "sd": ("sd",),
}
_INTERCEPTS = ("(intercept)", "intercept")
_GAP = " is missing"
_TRANSFORMS = {"log": "log", "ln": "log", "log2": "log2", "log10": "log10", "linear": None}


def read_addends(root: Path, settings: File) -> tuple[Addend, ...]:
    optional = _HEADERS.keys() - {"column", "weight"}
    cells = read_fields(root, settings, _HEADERS, optional, has_totals=False)
    if "mean" in cells or ("sd" in cells and "center" not in cells):
        raise BiobankError(
            f"{settings.path} does not say whether its `mean` or `sd` standardises the columns. "
            "If so, name them `center` and `sd`. If the weights are per unit, remove them."
        )
    names = cells["column"].text()
    cells["column"].refuse(names.is_null(), "is missing. Name the column, or remove the row.")
    cells["column"].refuse(
        ~names.is_first_distinct(), "is listed twice. Choose one score's rows with `keep`."
    )
    is_text = ("column", "transform")
    fields = {
        name: c.numbers().cast(pl.Float64) for name, c in cells.items() if name not in is_text
    }
    for name, numbers in fields.items():
        cells[name].refuse(numbers.is_infinite(), "is infinite. Correct it.")
    cells["weight"].refuse(fields["weight"].is_null(), "is missing. Give it, or remove the row.")
    if "sd" in fields:
        cells["sd"].refuse(fields["sd"] <= 0, "must be above 0. Correct it.")
    if "transform" in cells:
        words = cells["transform"].text().str.to_lowercase().replace("none", None)
        is_unknown = words.is_not_null() & ~words.is_in(list(_TRANSFORMS))
        cells["transform"].refuse(is_unknown, "is no transform. Use log, log2, log10 or linear.")
        fields["transform"] = words.replace_strict(_TRANSFORMS, default=None)
    rows = zip(names, pl.DataFrame(fields).iter_rows(named=True), strict=True)
    addends = tuple(_addend(name, row) for name, row in rows)
    if not any(addend.column for addend in addends):
        raise BiobankError(f"{settings.path} gives no column a weight.")
    return addends


def _addend(name: str, row: dict[str, float | str | None]) -> Addend:
    column, _, level = (part.strip() for part in name.removesuffix(_GAP).partition("="))
    named = {"column": None if name.casefold() in _INTERCEPTS else column, "level": level or None}
    return Addend.model_validate(
        named | {"is_gap": name.endswith(_GAP)} | {k: v for k, v in row.items() if v is not None}
    )
