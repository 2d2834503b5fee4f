"""Retrieval and recovery in held-out pairs, and the gene sets of the recovered proteins."""

from functools import partial
from io import TextIOWrapper

import polars as pl

from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.sources.content import open_content
from biobank_assets.sources.files.watch import watcher
from biobank_assets.studies.transfer.alignment.tables import ENRICHMENT, RECOVERY, RETRIEVAL
from biobank_assets.studies.transfer.settings import TransferStudy
from biobank_assets.studies.transfer.steps import stored


def steps(name: str, study: TransferStudy) -> list[Step]:
    agreement = Step(
        name=f"studies/{name}/alignment/agreement",
        description="How each alignment agrees with the measured panel of held-out samples.",
        compute=partial(_agreement, name, study),
        needs=(stored.pairs_need(name), *stored.aligned_needs(name, study)),
        settings=stored.aligners(study),
        tables=(RETRIEVAL, RECOVERY),
    )
    if (file := study.analyses.gene_sets) is None:
        return [agreement]
    files = watcher(f"studies/{name}/alignment/gene_sets", [file])
    enrichment = Step(
        name=f"studies/{name}/alignment/enrichment",
        description="The gene sets that are rich in recovered proteins.",
        compute=partial(_enrichment, agreement.name, file),
        needs=(Need(files.name), Need(agreement.name, (RECOVERY,))),
        settings=file,
        tables=(ENRICHMENT,),
    )
    return [agreement, files, enrichment]


def _agreement(name: str, study: TransferStudy, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.alignment.agreement import agreement

    training = stored.read_pairs(context, name)
    summaries, recoveries = [], []
    for method, model in stored.read_aligned(context, name, study).items():
        found = agreement(model, training.pairs, training.scales.analytes)
        summaries.append({"method": method, **found.summary})
        recoveries.append(RECOVERY.from_frame(found.recovery, method=method))
    return {RETRIEVAL: RETRIEVAL.from_rows(summaries), RECOVERY: pl.concat(recoveries)}


def _enrichment(agreement_step: str, file: str, context: StepContext) -> Outputs:
    from biobank_assets.studies.transfer.alignment.enrichment import enrichment, parse_gmt

    with open_content(context.project.path(file)) as stream:
        gene_sets = parse_gmt(TextIOWrapper(stream, "utf-8-sig", errors="replace"), file)
    by_method = context.frame(agreement_step, RECOVERY).partition_by("method", as_dict=True)
    rows = [
        ENRICHMENT.from_frame(enrichment(recovery, gene_sets), method=method)
        for (method,), recovery in by_method.items()
    ]
    return {ENRICHMENT: pl.concat(rows)}
