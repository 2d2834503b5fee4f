"""From analytes to variants, genes and traits."""

from dataclasses import replace

from biobank_assets.tables import (
    Column,
    common,
    count,
    declare,
    figure,
    flag,
    number,
    share,
    tally,
    text,
)

EVIDENCE = text(
    "evidence",
    "Where the analyte's variants come from: the GWAS Catalog, or the user's own files.",
    allowed=("catalog", "summary_statistics", "genotypes"),
)
TRAIT = text("trait", "The trait's label in the GWAS Catalog.")
TERM = text("term", "The trait's ontology id.")
LEAD_VARIANT = text("lead_variant", "The strongest variant of the locus.")
IS_GROUP = flag(
    "is_group",
    "True if the variant is known for a wider group of analytes, and not for this one itself.",
)
ENRICHMENT = number(
    "enrichment",
    "The analyte's loci that carry the trait, over those expected from how often the Catalog "
    "reports it.",
    low=0,
)
TRAIT_RANK = tally(
    "trait_rank",
    "The trait's place among the analyte's, from 1, by the evidence for its enrichment.",
    low=1,
)


def _strength(name: str, description: str) -> Column:
    return number(name, f"-log10 of {description}", low=0)


ANALYTES = declare(
    "genetics.analytes",
    "One row is an analyte and a source of variants, with how far the look-up came.",
    common.STUDY,
    common.ANALYTE,
    EVIDENCE,
    text(
        "status",
        "`ok`, or where the chain from the analyte to its genes ends.",
        allowed=("ok", "name matches nothing", "no significant variant", "no gene"),
    ),
    text("terms", "The Catalog terms that its name matched.", nullable=True),
    tally("variants", "Variants with p of 5e-8 or less."),
    tally("loci", "Loci that those variants fall in."),
    tally("genes", "Genes whose other traits were looked up."),
    count("n", "Unrelated people in the GWAS, for evidence from genotypes.").optional(),
    figure(
        "inflation",
        "That GWAS's genomic inflation factor. Well above 1 suggests confounding by ancestry.",
        low=0,
    ),
    key=("study", "analyte", "evidence"),
)

VARIANTS = declare(
    "genetics.variants",
    "One row is a variant that is associated with an analyte at p of 5e-8 or less.",
    common.STUDY,
    common.ANALYTE,
    EVIDENCE,
    text("variant", "Its rsID, or else its name in the source."),
    text("chromosome", "1 to 22, X, Y or MT.", nullable=True),
    tally("position", "Its position in `build`.").optional(),
    text("build", "The genome build, where it is known.", nullable=True),
    _strength("neg_log10_p", "its smallest p-value."),
    text("effect_allele", "The allele that `beta` is for.", nullable=True),
    figure(
        "beta",
        "The effect or log odds ratio in the user's file. From genotypes, SDs of the "
        "rank-normalised analyte per allele.",
    ),
    LEAD_VARIANT.optional(),
    flag("is_lead", "Whether it is the strongest variant of its locus."),
    text("genes", "The genes that cover or else flank it.", nullable=True),
    IS_GROUP,
    key=("study", "analyte", "evidence", "variant"),
    cells=(),
)

PHEWAS = declare(
    "genetics.phewas",
    "One row is a chain of evidence: an analyte, one of its genes, and another trait of that gene.",
    common.STUDY,
    common.ANALYTE,
    EVIDENCE,
    text("gene", "The gene's symbol."),
    TRAIT,
    _strength("neg_log10_p", "the smallest p-value of the gene for the trait."),
    tally(
        "rank",
        "The chain's place among the analyte's, from 1: by `trait_rank`, then by the strength "
        "of the analyte's variant.",
        low=1,
    ),
    TRAIT_RANK,
    ENRICHMENT,
    text("variant", "The analyte's strongest variant at the gene."),
    _strength("variant_neg_log10_p", "that variant's p-value for the analyte."),
    LEAD_VARIANT,
    IS_GROUP,
    text("trait_variant", "The trait's strongest variant at the gene."),
    tally("papers", "Publications that report the gene for the trait."),
    TERM,
    key=("study", "analyte", "evidence", "gene", "term"),
    cells=(),
)

TRAITS = declare(
    "genetics.traits",
    "One row is an analyte and a trait that shares genes with it.",
    common.STUDY,
    common.ANALYTE,
    EVIDENCE,
    TRAIT,
    TRAIT_RANK,
    tally("loci", "The analyte's loci at which the Catalog reports the trait."),
    number("expected_loci", "Those expected from `catalog_genes`.", low=0),
    ENRICHMENT,
    share("p_value", "One-sided Fisher test of the enrichment."),
    replace(
        common.Q_VALUE,
        description="Adjusted (Benjamini-Hochberg) over all traits in the Catalog.",
    ),
    tally("catalog_genes", "Genes that the whole Catalog reports for the trait."),
    _strength("neg_log10_p", "the trait's smallest p-value at the analyte's genes."),
    TERM,
    key=("study", "analyte", "evidence", "term"),
    cells=(),
)

VALIDATION = declare(
    "genetics.validation",
    "One row is a measured analyte by a trait that its genes pointed to, unweighted, in the "
    "source cohort.",
    common.STUDY,
    common.ANALYTE,
    EVIDENCE,
    TRAIT,
    TRAIT_RANK,
    text("trait_column", "The cohort's column that stands for the trait."),
    text("contrast", "Two levels of that column, or `per SD` of it."),
    common.STATUS,
    common.N,
    flag("is_logged", "Whether the analyte was logged, for being skewed."),
    figure("unadjusted_effect", "In SDs of the analyte."),
    replace(
        common.P_VALUE,
        name="unadjusted_p_value",
        description="Welch's t-test between two levels, or else the t-test of the correlation.",
    ),
    figure("effect", "In SDs of the analyte, adjusted for the study's covariates and the release."),
    common.CI_LOW,
    common.CI_HIGH,
    common.P_VALUE,
    replace(
        common.Q_VALUE,
        description="Benjamini-Hochberg adjusted, within the study and the source of variants.",
    ),
    key=("study", "analyte", "evidence", "trait_column", "contrast"),
)
