"""From analytes to variants, genes and traits."""

from dataclasses import replace

import polars as pl

from biobank_assets.tables.common import (
    ANALYTE,
    CI_HIGH,
    CI_LOW,
    P_VALUE,
    Q_VALUE,
    STATUS,
    STUDY,
    N,
    count_column,
)
from biobank_assets.tables.declaration import Column, Table

EVIDENCE = Column(
    "evidence",
    pl.String,
    "Where the analyte's variants come from: the GWAS Catalog, or the user's own files.",
    allowed=("catalog", "summary_statistics", "genotypes"),
)
TRAIT = Column("trait", pl.String, "The trait's label in the GWAS Catalog.")
TERM = Column("term", pl.String, "The trait's ontology id.")
LEAD_VARIANT = Column("lead_variant", pl.String, "The strongest variant of the locus.")
IS_GROUP = Column(
    "is_group",
    pl.Boolean,
    "True if the variant is known for a wider group of analytes, and not for this one itself.",
)
ENRICHMENT = Column(
    "enrichment",
    pl.Float64,
    "The analyte's loci that carry the trait, over those expected from how often the Catalog "
    "reports it.",
    low=0,
)
TRAIT_RANK = Column(
    "trait_rank",
    pl.Int64,
    "The trait's place among the analyte's, from 1, by the evidence for its enrichment.",
    low=1,
)


def _strength(name: str, description: str) -> Column:
    return Column(name, pl.Float64, f"-log10 of {description}", low=0)


ANALYTES = Table(
    "genetics.analytes",
    "One row is an analyte and a source of variants, with how far the look-up came.",
    (
        STUDY,
        ANALYTE,
        EVIDENCE,
        Column(
            "status",
            pl.String,
            "`ok`, or where the chain from the analyte to its genes ends.",
            allowed=("ok", "name matches nothing", "no significant variant", "no gene"),
        ),
        Column("terms", pl.String, "The Catalog terms that its name matched.", nullable=True),
        count_column("variants", "Variants with p of 5e-8 or less."),
        count_column("loci", "Loci that those variants fall in."),
        count_column("genes", "Genes whose other traits were looked up."),
        count_column("n", "Unrelated people in the GWAS, for evidence from genotypes.").optional(),
        Column(
            "inflation",
            pl.Float64,
            "That GWAS's genomic inflation factor. Well above 1 suggests confounding by ancestry.",
            nullable=True,
            low=0,
        ),
    ),
    key=("study", "analyte", "evidence"),
)

VARIANTS = Table(
    "genetics.variants",
    "One row is a variant that is associated with an analyte at p of 5e-8 or less.",
    (
        STUDY,
        ANALYTE,
        EVIDENCE,
        Column("variant", pl.String, "Its rsID, or else its name in the source."),
        Column("chromosome", pl.String, "1 to 22, X, Y or MT.", nullable=True),
        count_column("position", "Its position in `build`.").optional(),
        Column("build", pl.String, "The genome build, where it is known.", nullable=True),
        _strength("neg_log10_p", "its smallest p-value."),
        Column("effect_allele", pl.String, "The allele that `beta` is for.", nullable=True),
        Column(
            "beta",
            pl.Float64,
            "The effect or log odds ratio in the user's file. From genotypes, SDs of the "
            "rank-normalised analyte per allele.",
            nullable=True,
        ),
        LEAD_VARIANT.optional(),
        Column("is_lead", pl.Boolean, "Whether it is the strongest variant of its locus."),
        Column("genes", pl.String, "The genes that cover or else flank it.", nullable=True),
        IS_GROUP,
    ),
    key=("study", "analyte", "evidence", "variant"),
)

PHEWAS = Table(
    "genetics.phewas",
    "One row is a chain of evidence: an analyte, one of its genes, and another trait of that gene.",
    (
        STUDY,
        ANALYTE,
        EVIDENCE,
        Column("gene", pl.String, "The gene's symbol."),
        TRAIT,
        _strength("neg_log10_p", "the smallest p-value of the gene for the trait."),
        Column(
            "rank",
            pl.Int64,
            "The chain's place among the analyte's, from 1: by `trait_rank`, then by the strength "
            "of the analyte's variant.",
            low=1,
        ),
        TRAIT_RANK,
        ENRICHMENT,
        Column("variant", pl.String, "The analyte's strongest variant at the gene."),
        _strength("variant_neg_log10_p", "that variant's p-value for the analyte."),
        LEAD_VARIANT,
        IS_GROUP,
        Column("trait_variant", pl.String, "The trait's strongest variant at the gene."),
        count_column("papers", "Publications that report the gene for the trait."),
        TERM,
    ),
    key=("study", "analyte", "evidence", "gene", "term"),
)

TRAITS = Table(
    "genetics.traits",
    "One row is an analyte and a trait that shares genes with it.",
    (
        STUDY,
        ANALYTE,
        EVIDENCE,
        TRAIT,
        TRAIT_RANK,
        count_column("loci", "The analyte's loci at which the Catalog reports the trait."),
        Column("expected_loci", pl.Float64, "Those expected from `catalog_genes`.", low=0),
        ENRICHMENT,
        Column("p_value", pl.Float64, "One-sided Fisher test of the enrichment.", low=0, high=1),
        replace(
            Q_VALUE,
            description="Adjusted (Benjamini-Hochberg) over all traits in the Catalog.",
        ),
        count_column("catalog_genes", "Genes that the whole Catalog reports for the trait."),
        _strength("neg_log10_p", "the trait's smallest p-value at the analyte's genes."),
        TERM,
    ),
    key=("study", "analyte", "evidence", "term"),
)

VALIDATION = Table(
    "genetics.validation",
    "One row is a measured analyte by a trait that its genes pointed to, unweighted, in the "
    "source cohort.",
    (
        STUDY,
        ANALYTE,
        EVIDENCE,
        TRAIT,
        TRAIT_RANK,
        Column("trait_column", pl.String, "The cohort's column that stands for the trait."),
        Column("contrast", pl.String, "Two levels of that column, or `per SD` of it."),
        STATUS,
        N,
        Column("is_logged", pl.Boolean, "Whether the analyte was logged, for being skewed."),
        Column("unadjusted_effect", pl.Float64, "In SDs of the analyte.", nullable=True),
        replace(
            P_VALUE,
            name="unadjusted_p_value",
            description="Welch's t-test between two levels, or else the t-test of the correlation.",
        ),
        Column(
            "effect",
            pl.Float64,
            "In SDs of the analyte, adjusted for the study's covariates and the release.",
            nullable=True,
        ),
        CI_LOW,
        CI_HIGH,
        P_VALUE,
        replace(
            Q_VALUE,
            description="Benjamini-Hochberg adjusted, within the study and the source of variants.",
        ),
    ),
    key=("study", "analyte", "evidence", "trait_column", "contrast"),
)
