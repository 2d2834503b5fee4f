"""Looks a panel's analytes up, once for each source of variants. It needs no model and no scan."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from biobank_assets.engine import Need, Outputs, Step, StepContext
from biobank_assets.errors import BiobankError, did_you_mean, some
from biobank_assets.sources.files.reference import read_genes
from biobank_assets.sources.files.watch import watcher
from biobank_assets.sources.gwas.names import pair_names
from biobank_assets.sources.gwas.steps import CATALOG, stored_catalog
from biobank_assets.stats.fdr import q_values
from biobank_assets.studies.transfer.explaining.settings import Genetics
from biobank_assets.studies.transfer.explaining.steps import assayed
from biobank_assets.studies.transfer.explaining.steps.evidence import hits_step
from biobank_assets.studies.transfer.genetics.tables import (
    ANALYTES,
    PHEWAS,
    TRAITS,
    VALIDATION,
    VARIANTS,
)
from biobank_assets.studies.transfer.settings import TransferStudy

if TYPE_CHECKING:
    from biobank_assets.sources.gwas.catalog import Catalog
    from biobank_assets.studies.transfer.genetics.look_up import Findings


def steps(name: str, study: TransferStudy, genetics: Genetics) -> list[Step]:
    def step(path: str, evidence: str, *needs: Need) -> Step:
        return Step(
            name=f"studies/{name}/{path}",
            description="Each analyte's variants and genes, and the other traits of those genes.",
            compute=partial(_look_up, name, study, genetics, evidence),
            needs=(Need(CATALOG), assayed.assayed_need(study), *needs),
            settings=(assayed.assayed_settings(study), genetics.terms, genetics.traits, genes),
            tables=(ANALYTES, VARIANTS, PHEWAS, TRAITS, VALIDATION),
        )

    genes = genetics.genes
    files = [watcher(f"studies/{name}/genes", [genes.path])] if genes else []
    own = [
        step(f"{kind}/genetics", kind, Need(hits_step(name, kind)), *(Need(f.name) for f in files))
        for kind in ("summary_statistics", "genotypes")
        if getattr(genetics, kind)
    ]
    return [step("genetics", "catalog"), *files, *own]


def _look_up(
    name: str, study: TransferStudy, genetics: Genetics, evidence: str, context: StepContext
) -> Outputs:
    from biobank_assets.studies.transfer.genetics.look_up import look_up

    catalog, people = stored_catalog(context), assayed.read_assayed(context, study).once_each()
    annotations = people.cohort.info.annotations
    if evidence == "catalog":
        _check_terms(context, genetics, catalog, people.panel.columns)
        found = look_up(people.panel.columns, catalog, genetics.terms, None, annotations)
        analytes = found.analytes
        if (unmatched := analytes.filter(status="name matches nothing")["analyte"]).len():
            context.notice(
                f"the GWAS Catalog has no term for {some(unmatched)}. "
                "genetics.analytes lists them, and `explaining.genetics.terms` can give one."
            )
    else:
        tested, variants = _own_variants(
            context, hits_step(name, evidence), genetics, catalog, people
        )
        found = look_up(tested["analyte"].to_list(), catalog, genetics.terms, variants, annotations)
        analytes = found.analytes.join(tested, "analyte", maintain_order="left")
    rows = {
        ANALYTES: analytes,
        VARIANTS: found.variants,
        PHEWAS: found.phewas,
        TRAITS: found.traits,
        VALIDATION: _validate(found, genetics, catalog, people),
    }
    return {table: table.from_frame(frame, evidence=evidence) for table, frame in rows.items()}


def _check_terms(
    context: StepContext, genetics: Genetics, catalog: "Catalog", analytes: Sequence[str]
) -> None:
    """An unknown term is no error, because the Catalog retires ids."""
    for analyte in genetics.terms:
        if analyte not in analytes:
            advice = did_you_mean(analyte, analytes)
            raise BiobankError(f"`terms` names {analyte!r}, which is not in the panel. {advice}")
    asked = [*(term for terms in genetics.terms.values() for term in terms), *genetics.traits]
    known = catalog.find_terms(asked, {term: [term] for term in asked})["name"]
    if unknown := [term for term in asked if term not in known]:
        context.notice(f"the GWAS Catalog has no term {some(unknown)}, named in `genetics`.")


def _own_variants(
    context: StepContext, step: str, genetics: Genetics, catalog: "Catalog", people: assayed.Assayed
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The GWASs that are about analytes of the panel, and their variants with loci and genes."""
    from biobank_assets.studies.transfer.genetics.genes import GeneTable, place_variants

    tested = context.frame(step, "tested")
    columns = pair_names(tested["analyte"].to_list(), people.panel.columns)
    if strangers := [analyte for analyte in tested["analyte"] if analyte not in columns]:
        problem = f"Summary statistics are given for {some(strangers)}, which the panel lacks."
        if not columns:
            raise BiobankError(f"{problem} {did_you_mean(strangers[0], people.panel.columns)}")
        context.notice(problem)
    hits = context.frame(step, "hits").join(tested, "analyte", maintain_order="left")
    tested, hits = (
        rows.with_columns(pl.col("analyte").replace_strict(columns, default=None)).drop_nulls(
            "analyte"
        )
        for rows in (tested, hits)
    )
    if (twice := tested.filter(pl.col("analyte").is_duplicated())).height:
        raise BiobankError(f"{some(twice['file'])} repeat an analyte. Give each analyte one file.")

    genes = genetics.genes
    table = GeneTable(read_genes(context.project.folder, genes), genes.build) if genes else None
    if table and (others := tested.filter(pl.col("build").ne_missing(table.build))).height:
        context.notice(
            f"The table of genes is {table.build}, and is not used for "
            f"{some(others['file'].unique(maintain_order=True))}, of another or an unknown build."
        )
    return tested, place_variants(hits, catalog, table)


def _validate(
    found: "Findings", genetics: Genetics, catalog: "Catalog", people: assayed.Assayed
) -> pl.DataFrame:
    from biobank_assets.studies.transfer.genetics.validation import recorded_traits, validate_traits

    cohort = people.cohort
    recorded = [*cohort.holders, *cohort.label_names]
    others = [column for column in recorded if column not in people.panel.schema]
    pairs = recorded_traits(found.traits, catalog, others, genetics.traits)
    named = dict.fromkeys([*genetics.traits.values(), *pairs["trait_column"]])
    together = cohort.select(pairs["trait_column"].unique()).to_dict()
    traits = {n: together[n] if n in together else cohort.select(n).to_series() for n in named}
    tests = validate_traits(
        pairs.select("analyte", "trait_column").rows(), people.panel, traits, people.covariates
    )
    rows = VALIDATION.from_rows(tests).drop("trait", "trait_rank")
    joined = rows.join(pairs, ["analyte", "trait_column"], maintain_order="left")
    return joined.with_columns(q_values("p_value"))
