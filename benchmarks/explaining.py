"""The Catalog look-up and the back-transfer's correlations, against a script in pandas.

The catalogue is simulated, with the size and the 38 columns of the real zip. The peer reads only
the columns it needs, finds analytes by their exact labels, and tests enrichment by gene, with no
loci and no q-values. Its correlations are timed on a sample of analytes. Each side runs in a
process of its own, so that its peak memory is its own.

    python benchmarks/explaining.py [--rows 1200000] [--analytes 200] [--people 10000]
"""

import argparse
import resource
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import stats

from biobank_assets.sources.gwas.catalog import Catalog
from biobank_assets.sources.gwas.parse import COLUMNS, read_catalog
from biobank_assets.studies.transfer.explaining.correlations import correlate
from biobank_assets.studies.transfer.genetics.look_up import look_up

TRAITS, GENES, DISEASES, SAMPLED_ANALYTES = 10_000, 30_000, 200, 20


def write_catalog(path: Path, rows: int) -> None:
    """A few traits and genes have most of the rows, as in the real one."""
    rng = np.random.default_rng(0)

    def skewed(size: int) -> np.ndarray:
        weights = rng.lognormal(0, 1.7, size)
        return rng.choice(size, rows, p=weights / weights.sum())

    drawn = {"trait": skewed(TRAITS), "gene": skewed(GENES), "offset": rng.integers(0, 30, rows)}
    trait, gene, offset = map(pl.col, drawn)
    strength = pl.Series(6 + rng.exponential(12, rows).astype(int))
    between = pl.format("G{} - G{}", gene, gene + 22)
    fields = {
        "PUBMEDID": trait % 3000,
        "DISEASE/TRAIT": pl.format("Trait {} levels", trait),
        "CHR_ID": gene % 22 + 1,
        "CHR_POS": gene // 22 * 100_000 + offset * 1000 + 1,
        "MAPPED_GENE": pl.when(offset < 20).then(pl.format("G{}", gene)).otherwise(between),
        "SNPS": pl.format("rs{}", gene * 30 + offset),
        "P-VALUE": pl.format("1E-{}", strength),
        "PVALUE_MLOG": strength,
        "P-VALUE (TEXT)": None,
        "MAPPED_TRAIT": pl.format("trait {} measurement", trait),
        "MAPPED_TRAIT_URI": pl.format("http://www.ebi.ac.uk/efo/EFO_{}", trait),
    }
    others = {f"OTHER {n}": pl.format("unread text {}", trait + n) for n in range(38 - len(fields))}
    table = pl.DataFrame(drawn).select(**fields, **others).sort("MAPPED_TRAIT")
    table.write_csv(path.with_suffix(".tsv"), separator="\t", quote_style="never")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(path.with_suffix(".tsv"), "associations.tsv")


def look_up_here(path: Path, analytes: int) -> tuple[int, float]:
    catalog = Catalog.index(read_catalog(path))
    return look_up([f"trait {n}" for n in range(analytes)], catalog, {}).phewas.height, 1


def look_up_in_pandas(path: Path, analytes: int) -> tuple[int, float]:
    rows = pd.read_csv(path, sep="\t", quoting=3, usecols=list(COLUMNS)).rename(columns=COLUMNS)
    rows = rows[(rows.neg_log10_p >= 7.3) & ~rows.terms.str.contains(",")]
    rows = rows.assign(gene=rows.genes.str.split(r", | - |; ")).explode("gene")
    pairs = rows.groupby(["gene", "labels"], as_index=False).agg(
        neg_log10_p=("neg_log10_p", "max"), papers=("pubmed_id", "nunique")
    )
    reported, found = pairs.labels.value_counts(), []
    for label in (f"trait {n} measurement" for n in range(analytes)):
        is_own = pairs.labels == label
        chains = pairs[pairs.gene.isin(pairs.gene[is_own]) & ~is_own]
        shared = chains.labels.value_counts()
        tail = stats.hypergeom.sf(shared - 1, len(pairs), reported[shared.index], len(chains))
        p_values = chains.labels.map(pd.Series(tail, shared.index))
        found.append(chains.assign(analyte=label, p_value=p_values).sort_values("p_value"))
    return len(pd.concat(found)), 1


def cohort(people: int, analytes: int) -> list[np.ndarray]:
    """Analytes with a tenth missing, risks, and three covariates."""
    rng = np.random.default_rng(0)
    values, risks, covariates = (rng.normal(size=(people, n)) for n in (analytes, DISEASES, 3))
    return [np.where(rng.random(values.shape) < 0.1, np.nan, values), risks, covariates]


def correlate_here(people: int, analytes: int) -> tuple[int, float]:
    return correlate(*map(pl.DataFrame, cohort(people, analytes))).height, 1


def correlate_in_pandas(people: int, analytes: int) -> tuple[int, float]:
    sampled = min(analytes, SAMPLED_ANALYTES)
    values, risks, covariates = map(pd.DataFrame, cohort(people, sampled))
    for _, analyte in values.items():
        is_measured = analyte.notna()
        design = covariates[is_measured].assign(intercept=1).to_numpy()
        both = risks[is_measured].assign(analyte=analyte)
        residuals = both - design @ np.linalg.lstsq(design, both)[0]
        r = residuals.corrwith(residuals.pop("analyte"))
        stats.beta.cdf(1 - r**2, (len(design) - 5) / 2, 0.5)
    return analytes * DISEASES, analytes / sampled


def timed(method: Callable[..., tuple[int, float]], *arguments: Any) -> float:
    wall, cpu = time.perf_counter(), time.process_time()
    rows, scale = method(*arguments)
    wall, cpu = scale * (time.perf_counter() - wall), scale * (time.process_time() - cpu)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{method.__name__:20} {rows:10,} rows {wall:6.2f} s {cpu:6.2f} CPU s {peak:5.2f} GB")
    return wall


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_200_000)
    parser.add_argument("--analytes", type=int, default=200)
    parser.add_argument("--people", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "catalog.zip")
        apart(write_catalog, path, options.rows)
        for size, methods in [
            (path, (look_up_here, look_up_in_pandas)),
            (options.people, (correlate_here, correlate_in_pandas)),
        ]:
            ours, peer = (apart(timed, method, size, options.analytes) for method in methods)
            print(f"pandas takes {peer / ours:.1f}x as long")


if __name__ == "__main__":
    main()
