"""Differential abundance by edgeR's method, and the reduced panel that it selects."""

import numpy as np
import polars as pl
from scipy.stats import mannwhitneyu

from biobank_assets.errors import BiobankError
from biobank_assets.stats.fdr import q_values
from biobank_assets.studies.classify.counts import MIN_OCCURRENCES, CountTransform, count_matrix
from biobank_assets.studies.classify.samples import LabelledSamples

MAX_Q_VALUE = 0.01
MIN_LOG2_FOLD_CHANGE = 1.0
MIN_PANEL = 5


def differential_abundance(samples: LabelledSamples) -> pl.DataFrame:
    """A row for each taxon and each class but the reference, from the best-ranked taxon down.

    The panel holds the taxa that pass both thresholds in some class, and never under `MIN_PANEL`.
    """
    first_in_class = samples.rows.select(pl.struct("person_id", "target").is_first_distinct())
    independent = samples.filter(first_in_class.to_series())
    tests = pl.concat(_modality_tests(independent, modality) for modality in samples.layout.counts)
    passes = (pl.col("q_value") < MAX_Q_VALUE) & (
        pl.col("log2_fold_change").abs() > MIN_LOG2_FOLD_CHANGE
    )
    # edgeR's p-values are too small on sparse counts, so a finding must pass the rank test too.
    tests = tests.with_columns(q_values("p_value"), wilcoxon_q_value=q_values("wilcoxon_p_value"))
    tests = tests.with_columns(
        is_significant=(passes & (pl.col("wilcoxon_q_value") < MAX_Q_VALUE)).fill_null(False)
    )
    # The statistic ranks them, since the strongest p-values underflow to zero.
    taxa = (
        tests.group_by("taxon", maintain_order=True)
        .agg(is_in_panel=passes.any(), strongest=pl.col("likelihood_ratio").fill_nan(0).max())
        .sort("is_in_panel", "strongest", descending=True, maintain_order=True)
        .select("taxon", "is_in_panel", rank=pl.int_range(1, pl.len() + 1))
        .with_columns(pl.col("is_in_panel") | (pl.col("rank") <= MIN_PANEL))
    )
    return tests.join(taxa, "taxon").sort("rank", "class_name")


def best_taxa(abundance: pl.DataFrame, size: int | None = None) -> list[str]:
    """That many of the best-ranked taxa, or else the reduced panel."""
    chosen = abundance.filter("is_in_panel" if size is None else pl.col("rank") <= size)
    return chosen["taxon"].unique(maintain_order=True).to_list()


def edger_tests(reads: np.ndarray, target: np.ndarray, is_tested: np.ndarray) -> list[pl.DataFrame]:
    """For each class after the first: TMM factors, shrunken dispersions, likelihood-ratio tests."""
    import pyedger

    design = np.eye(target.max() + 1)[target]
    design[:, 0] = 1
    libraries = pyedger.DGEList(reads[:, is_tested].T, lib_size=reads.sum(axis=1), group=target)
    libraries = pyedger.calc_norm_factors(libraries)
    libraries = pyedger.estimate_disp(libraries, design=design, legacy_span=True)
    fit = pyedger.glm_fit(libraries, design=design)
    names = {
        "logFC": "log2_fold_change",
        "logCPM": "log2_cpm",
        "LR": "likelihood_ratio",
        "PValue": "p_value",
    }
    tables = (pyedger.glm_lrt(fit, coef=index).table for index in range(1, design.shape[1]))
    return [pl.from_pandas(table.rename(columns=names)) for table in tables]


def _modality_tests(samples: LabelledSamples, modality: str) -> pl.DataFrame:
    taxa, (reference, *others) = samples.layout.counts[modality], samples.layout.classes
    reads = CountTransform.fit(samples.inputs, taxa).reads(count_matrix(samples.inputs, taxa))
    # edgeR takes no gaps: it gets the samples that were sequenced, and the taxa that all have.
    is_sequenced = np.nansum(reads, axis=1) > 0
    reads, target = reads[is_sequenced], samples.target[is_sequenced]
    is_tested = ((reads > 0).sum(axis=0) >= MIN_OCCURRENCES) & np.isfinite(reads).all(axis=0)
    if is_tested.sum() < 2 or len(np.unique(target)) <= len(others):
        raise BiobankError(
            f"Abundances in {modality!r} cannot be compared: that takes reads in every class, and "
            f"two taxa without gaps that occur in {MIN_OCCURRENCES} samples. Check its file."
        )
    tested = pl.Series("taxon", taxa).filter(is_tested)
    tests = edger_tests(np.nan_to_num(reads), target, is_tested)
    shares = reads[:, is_tested] / np.nansum(reads, axis=1, keepdims=True)
    return pl.concat(
        test.with_columns(
            tested,
            modality=pl.lit(modality),
            class_name=pl.lit(name),
            reference=pl.lit(reference),
            wilcoxon_p_value=mannwhitneyu(shares[target == index], shares[target == 0]).pvalue,
        )
        for index, (name, test) in enumerate(zip(others, tests, strict=True), 1)
    )
