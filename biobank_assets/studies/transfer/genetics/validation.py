"""Tests whether an analyte differs by a trait that its genes pointed to, where it was measured."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import stats

from biobank_assets.cohort.values import is_number
from biobank_assets.sources.gwas.catalog import Catalog
from biobank_assets.stats.preprocess import Preprocessor, is_gap

Floats = NDArray[np.floating]

MIN_GROUP = 10
MAX_LEVELS = 10


def recorded_traits(
    traits: pl.DataFrame, catalog: Catalog, columns: Sequence[str], chosen: Mapping[str, str]
) -> pl.DataFrame:
    """Pairs each analyte with the `trait_column`s that record its traits, under the best of them.

    Columns find their terms by name, but for the traits that the user has `chosen` one for.
    """
    asked = catalog.find_terms(list(chosen), {trait: [trait] for trait in chosen})
    asked = asked.with_columns(pl.col("name").replace(chosen))
    named = catalog.find_terms(columns, {}).join(asked, "term", "anti")
    terms = pl.concat([asked, named]).select("term", trait_column="name")
    pairs = traits.join(terms, "term").sort("analyte", "trait_rank", "trait_column")
    best = pairs.unique(["analyte", "trait_column"], keep="first", maintain_order=True)
    return best.select("analyte", "trait_column", "trait", "trait_rank")


def validate_traits(
    pairs: Iterable[tuple[str, str]],
    analytes: pl.DataFrame,
    traits: Mapping[str, pl.Series],
    covariates: pl.DataFrame,
) -> Iterator[dict[str, Any]]:
    """A row for each pair of an analyte and a trait's column, and each contrast in that column.

    All have one row a person. Effects are in SDs of the analyte, logged if it is skewed.
    """
    designs: dict[str, Floats] = {}
    for analyte, column in pairs:
        if column not in designs:
            others = covariates.drop(pl.selectors.by_name(traits[column].name, require_all=False))
            design = Preprocessor.fit(others, log=False).transform(others)
            designs[column] = design if others.width else np.empty((analytes.height, 0))
        values, is_logged = _standardised(analytes[analyte])
        for contrast, exposure in _contrasts(traits[column]):
            has_both = ~np.isnan(values + exposure)
            row = {"analyte": analyte, "trait_column": column, "contrast": contrast}
            tests = _test(values[has_both], exposure[has_both], designs[column][has_both])
            yield row | {"is_logged": is_logged, "n": int(has_both.sum())} | tests


def _standardised(column: pl.Series) -> tuple[Floats, bool]:
    """With NaN for gaps. A constant column is all gaps."""
    present = column.filter(~is_gap(column)).to_frame()
    fitted = Preprocessor.fit(present, indicators=False)
    if not fitted.features:
        return np.full(column.len(), np.nan), False
    values = fitted.transform(column.to_frame(), keep_gaps=True)[:, 0]
    return values, fitted.features[0].log_floor is not None


def _contrasts(column: pl.Series) -> Iterator[tuple[str, Floats]]:
    """Per SD of a number. Otherwise each level against the lower of two, or else the commonest."""
    present = column.filter(~is_gap(column))
    counts = present.alias("level").value_counts().sort("level")
    if is_number(column) and counts.height > 2:
        yield "per SD", _standardised(column)[0]
        return
    if not is_number(column):
        counts = counts.sort("count", descending=True, maintain_order=True)
    if counts.height < 2:
        yield "none", np.full(column.len(), np.nan)
        return
    reference, *levels = counts["level"].head(MAX_LEVELS)
    is_reference = (column == reference).fill_null(False).to_numpy()
    for level in levels:
        is_level = (column == level).fill_null(False).to_numpy()
        yield f"{level} against {reference}", np.select([is_level, is_reference], [1, 0], np.nan)


def _test(values: Floats, exposure: Floats, covariates: Floats) -> dict[str, Any]:
    is_binary = np.isin(exposure, (0, 1)).all()
    groups = (values[exposure == 1], values[exposure == 0])
    smallest = min(map(len, groups)) if is_binary else len(values) // 2
    if smallest < MIN_GROUP or len(values) < covariates.shape[1] + 2 * MIN_GROUP:
        return {"status": "too few people"}
    if np.ptp(values) == 0 or np.ptp(exposure) == 0:
        return {"status": "no variation"}
    line = stats.linregress(exposure, values)
    plain = stats.ttest_ind(*groups, equal_var=False) if is_binary else line
    unadjusted = {"unadjusted_effect": line.slope, "unadjusted_p_value": plain.pvalue}
    return unadjusted | _adjusted(values, exposure, covariates)


def _adjusted(values: Floats, exposure: Floats, covariates: Floats) -> dict[str, Any]:
    """Least squares, with the HC3 standard error, which allows for unequal variances."""
    design = np.column_stack([np.ones(len(values)), covariates])
    basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, sizes > 1e-9 * sizes[0]]
    x, y = (v - basis @ (basis.T @ v) for v in (exposure, values))
    if (spread := x @ x) < 1e-9 * len(x):
        return {"status": "the covariates determine the trait"}
    effect = x @ y / spread
    leverage = (basis**2).sum(axis=1) + x**2 / spread
    se = np.linalg.norm(x * (y - effect * x) / np.maximum(1 - leverage, 1e-6)) / spread
    freedom = len(x) - basis.shape[1] - 1
    margin = stats.t.ppf(0.975, freedom) * se
    return {
        "status": "ok",
        "effect": effect,
        "ci_low": effect - margin,
        "ci_high": effect + margin,
        "p_value": 2 * stats.t.sf(abs(effect) / se, freedom),
    }
