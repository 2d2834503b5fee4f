"""Candidate identities of unknown features, by m/z and collision cross section (CCS)."""

import polars as pl


def annotate(
    features: pl.DataFrame, reference: pl.DataFrame, ppm: float, ccs_percent: float
) -> pl.DataFrame:
    """Each feature's candidates, best first. A feature with none keeps one row, without a `rank`.

    Both frames have mz, ccs and is_positive. `features` has analyte; `reference`, name and adduct.
    A missing CCS or polarity rules nothing out, but a candidate whose CCS agrees comes before one
    that has none. Entries of one ion make one candidate, which the nearest of them stands for.
    """
    known = reference.rename(
        {"mz": "reference_mz", "ccs": "reference_ccs", "is_positive": "is_cation"}
    )
    near = features.join_where(
        known,
        pl.col("reference_mz") >= pl.col("mz") / (1 + ppm / 1e6),
        pl.col("reference_mz") <= pl.col("mz") / (1 - ppm / 1e6),
    ).with_columns(
        ppm_error=1e6 * (pl.col("mz") / pl.col("reference_mz") - 1),
        ccs_error_percent=100 * (pl.col("ccs") / pl.col("reference_ccs") - 1),
    )
    mz_share, ccs_share = pl.col("ppm_error") / ppm, pl.col("ccs_error_percent") / ccs_percent
    ion = ["analyte", pl.col("name").str.to_lowercase().alias("ion"), "adduct"]
    candidates = (
        near.filter(
            (ccs_share.abs() <= 1).fill_null(True),
            (pl.col("is_positive") == pl.col("is_cation")).fill_null(True),
        )
        .with_columns(distance=(mz_share**2 + ccs_share.fill_null(0) ** 2).sqrt())
        .sort(
            "analyte",
            ccs_share.is_null(),
            "distance",
            "name",
            "adduct",
            "reference_mz",
            "reference_ccs",
        )
        .group_by(ion, maintain_order=True)
        .agg(pl.exclude("analyte", "adduct").first(), entries=pl.len())
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("analyte"))
        .drop("mz", "ccs", "is_positive")
    )
    return features.join(candidates, "analyte", "left").sort("analyte", "rank")
