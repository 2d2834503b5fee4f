"""Finds analytes' variants in the user's own data. A new Catalog reruns none of this."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.releases import PLACEHOLDER, find_releases, locate
from biobank_assets.sources.files.watch import watcher
from biobank_assets.sources.gwas.variants import HITS, fileset, metadata_path
from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.studies.transfer.explaining.settings import (
    ANY_ANALYTE,
    Genetics,
    Genotypes,
    SummaryStatistics,
)
from biobank_assets.studies.transfer.explaining.steps import assayed
from biobank_assets.studies.transfer.settings import TransferStudy

TESTED = pl.Schema(
    {
        "analyte": pl.String(),
        "file": pl.String(),
        "build": pl.String(),
        "n": pl.Int64(),
        "inflation": pl.Float64(),
    }
)
"""Each GWAS. The steps here give these rows as `tested`, and each one's `hits` by `analyte`."""

MAX_INFLATION = 1.1


def hits_step(name: str, evidence: str) -> str:
    return f"studies/{name}/{evidence}/hits"


def steps(name: str, study: TransferStudy, genetics: Genetics) -> list[Step]:
    found = []
    if results := genetics.summary_statistics:
        paths, expand = [result.path for result in results], partial(_with_metadata, results)
        files = watcher(f"studies/{name}/summary_statistics", paths, expand)
        read = Step(
            name=hits_step(name, "summary_statistics"),
            description="The significant variants in the user's summary statistics.",
            compute=partial(_read_results, results),
            needs=(Need(files.name),),
            settings=results,
        )
        found += [files, read]
    if genotypes := genetics.genotypes:
        paths = [str(path) for path in fileset(Path(genotypes.path))]
        files = watcher(f"studies/{name}/genotypes", paths)
        gwas = Step(
            name=hits_step(name, "genotypes"),
            description="The significant variants of each measured analyte, by plink2.",
            compute=partial(_run_plink, study, genotypes),
            needs=(Need(files.name), assayed.assayed_need(study)),
            settings=(genotypes, assayed.assayed_settings(study)),
        )
        found += [files, gwas]
    return found


def _result_files(
    results: Sequence[SummaryStatistics], root: Path
) -> Iterator[tuple[str, str, str | None]]:
    """Each file's analyte, path and configured build."""
    for result in results:
        if result.analyte is not None:
            yield result.analyte, result.path, result.build
            continue
        if not (analytes := find_releases(root, [result.path.replace(ANY_ANALYTE, PLACEHOLDER)])):
            raise BiobankError(f"No file matches {result.path}. Paths start at the project folder.")
        for analyte in analytes:
            if not analyte.endswith("-meta.yaml"):
                yield analyte, result.path.replace(ANY_ANALYTE, analyte), result.build


def _with_metadata(results: Sequence[SummaryStatistics], root: Path) -> Iterator[str]:
    for _, file, _ in _result_files(results, root):
        yield file
        if metadata_path(locate(root, file)).exists():
            yield str(metadata_path(Path(file)))


def _read_results(results: Sequence[SummaryStatistics], context: StepContext) -> Outputs:
    from biobank_assets.sources.gwas.summary_statistics import read_hits, stated_build

    files = list(_result_files(results, context.project.folder))
    tested, hits = [], []
    for done, (analyte, file, build) in enumerate(files):
        context.progress(done, len(files), "files")
        path = context.project.path(file)
        tested.append({"analyte": analyte, "file": file, "build": stated_build(path, build)})
        hits.append(read_hits(path))
    return _outputs(tested, hits)


def _run_plink(study: TransferStudy, genotypes: Genotypes, context: StepContext) -> Outputs:
    from biobank_assets.sources.gwas.plink import run_gwas

    people = assayed.read_assayed(context, study).once_each()
    design = Preprocessor.fit(people.covariates, log=False).transform(people.covariates)
    with TemporaryDirectory(dir=context.scratch) as folder:
        results = run_gwas(
            context.project.path(genotypes.path),
            people.cohort.samples["person_id"],
            people.panel.cast(pl.Float64).fill_nan(None),
            pl.DataFrame(list(design.T)),
            genotypes.principal_components,
            Path(folder),
        )
    if not results:
        raise BiobankError("No analyte was measured in enough genotyped people. Check the IIDs.")
    if inflated := [name for name, gwas in results.items() if gwas.inflation > MAX_INFLATION]:
        context.notice(
            f"The genomic inflation of {len(inflated)} analytes, such as {inflated[0]!r}, is above "
            f"{MAX_INFLATION}. Their variants may reflect ancestry: see genetics.analytes."
        )
    source = {"file": genotypes.path, "build": genotypes.build}
    tested = [
        {"analyte": analyte, **source, "n": gwas.n, "inflation": gwas.inflation}
        for analyte, gwas in results.items()
    ]
    return _outputs(tested, [gwas.hits for gwas in results.values()])


def _outputs(tested: list[dict[str, Any]], hits: Sequence[pl.DataFrame]) -> Outputs:
    named = (
        rows.cast(HITS).with_columns(analyte=pl.lit(gwas["analyte"]))
        for gwas, rows in zip(tested, hits, strict=True)
    )
    return {"tested": pl.DataFrame(tested, TESTED), "hits": pl.concat(named)}
