"""The settings with which a `transfer` study explains its analytes."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from biobank_assets.settings.base import Names, Settings
from biobank_assets.settings.file import AnyFile, File

ANY_ANALYTE = "{analyte}"

Build = Literal["GRCh37", "GRCh38"]


class SummaryStatistics(Settings):
    """Results of the user's own GWAS: GWAS-SSF, PLINK 2 or REGENIE."""

    path: str
    """A file. With `{analyte}` in its name, a file for each analyte."""
    analyte: str | None = None
    """The analyte that a single file is about."""
    build: Build | None = None
    """The build of its positions. Default: what a GWAS-SSF `-meta.yaml` says, or else unknown."""

    @model_validator(mode="after")
    def _names_its_analytes(self) -> Self:
        if (ANY_ANALYTE in self.path) == (self.analyte is not None):
            raise ValueError(f"give either an `analyte`, or {ANY_ANALYTE} in the `path`")
        return self


class Genotypes(Settings):
    """Genotypes of the source cohort, in which plink2 looks for each analyte's variants."""

    path: str
    """A PLINK `.bed` or `.pgen` file, with its two companions. Its IIDs are the cohort's people."""
    build: Build | None = None
    """The build of its positions. Default: unknown, so variants find their genes by rsID alone."""
    principal_components: int = Field(default=10, ge=0, le=100)
    """How many components of ancestry join the study's covariates."""


class Genes(File):
    """A table of genes, with the columns `symbol`, `chromosome`, `start` and `end`."""

    build: Build
    """It is used only for variants of the same build."""


class Genetics(Settings):
    """From analytes to variants, genes, and the other traits of those genes."""

    terms: dict[str, Names] = {}
    """For an analyte, Catalog terms (ids or labels) to use instead of those that its name finds."""
    summary_statistics: tuple[SummaryStatistics, ...] = ()
    genotypes: Genotypes | None = None
    genes: Genes | None = None
    """Places those of the user's variants that the Catalog does not list."""
    traits: dict[str, str] = {}
    """For a Catalog trait (id or label), the column of the source cohort that records it."""


class Annotation(Settings):
    """Candidate identities of unknown analytes, by m/z and collision cross section."""

    features: AnyFile
    """A table with the columns `analyte` and `mz`, and optionally `ccs` and `polarity`."""
    reference: AnyFile
    """A table of known ions with the columns `name` and `mz`, and optionally `ccs` and `adduct`."""
    ppm: float = Field(default=10, gt=0, le=1000)
    """The largest error in m/z, in parts per million."""
    ccs_percent: float = Field(default=3, gt=0, le=100)
    """The largest error in cross section."""


class Explaining(Settings):
    """What is said about a study's analytes. No model depends on it."""

    genetics: Annotated[
        Genetics | None,
        BeforeValidator(
            lambda value: ({} if value else None) if isinstance(value, bool) else value,
            json_schema_input_type=Genetics | bool | None,
        ),
    ] = Genetics()
    """`false` turns the look-up off, and with it the need for the GWAS Catalog."""
    annotation: Annotation | None = None
