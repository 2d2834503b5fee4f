"""A GWAS of many analytes with plink2, on this machine."""

import math
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from scipy.stats import chi2

from biobank_assets.errors import BiobankError
from biobank_assets.sources.gwas.summary_statistics import read_hits, scan_tests
from biobank_assets.sources.gwas.variants import FILESETS, SIGNIFICANCE, fileset

ALWAYS = ("--set-missing-var-ids", "@:#", "--nonfounders", "--allow-extra-chr", "--seed", "0")
QUALITY = ("--maf", "0.01", "--mac", "20", "--geno", "0.05")
SECOND_DEGREE_KINSHIP = "0.0884"
MIN_PEOPLE = 50
MAX_FOR_EXACT_COMPONENTS = 5000
MAX_INDEPENDENT_VARIANTS = 100_000


@dataclass(frozen=True)
class Gwas:
    """One analyte's result."""

    hits: pl.DataFrame
    n: int
    inflation: float
    """The genomic inflation factor, on variants pruned for linkage."""


def run_gwas(
    path: Path,
    person_ids: pl.Series,
    analytes: pl.DataFrame,
    covariates: pl.DataFrame,
    principal_components: int,
    folder: Path,
) -> dict[str, Gwas]:
    """Regresses each analyte on each variant, in unrelated people. `folder` gets working files.

    The frames hold numbers, one row a person. An analyte that too few people have is left out.
    """
    plink = _Plink(path, folder)
    rows = _genotyped(path, person_ids)
    ids = rows.drop("row")
    plink.write("people", ids)
    plink.choose_independent_variants()
    rows = rows.join(plink.unrelated(), "IID", "semi", maintain_order="left")
    ids = rows.drop("row")
    plink.write("people", ids)

    # Codes for names, which plink2 puts in paths; ranks for values, as it reads -9 as missing.
    measured = {
        f"y{i}": column for i, column in enumerate(analytes[rows["row"]]) if _varies(column)
    }
    if not measured:
        return {}
    plink.write("analytes", ids.with_columns(**{code: c.rank() for code, c in measured.items()}))
    adjusted = (column.gather(rows["row"]) for column in covariates)
    design = ids.with_columns(**{f"x{i}": c for i, c in enumerate(adjusted) if c.n_unique() > 1})
    if principal_components:
        design = design.join(plink.components(principal_components, ids.height), "IID")
    has_covariates = design.width > ids.width
    plink.write("covariates", design)
    plink.regress("all", has_covariates, *QUALITY, "--pfilter", str(SIGNIFICANCE * 1.01))
    plink.regress("independent", has_covariates, "--extract", "independent.prune.in")
    return {
        column.name: Gwas(
            hits=read_hits(folder / f"all.{code}.glm.linear"),
            n=column.count(),
            inflation=_inflation(folder / f"independent.{code}.glm.linear"),
        )
        for code, column in measured.items()
    }


@dataclass(frozen=True)
class _Plink:
    """Runs on the people in `people.tsv`."""

    path: Path
    folder: Path

    def write(self, name: str, table: pl.DataFrame) -> None:
        headed = table.rename({table.columns[0]: f"#{table.columns[0]}"})
        target = self.folder / f"{name}.tsv"
        headed.write_csv(target, separator="\t", null_value="NA", quote_style="never")

    def choose_independent_variants(self) -> None:
        common = ("--autosome", "--maf", "0.05", "--geno", "0.02", "--rm-dup", "exclude-all")
        self._run("independent", *common, "--indep-pairwise", "1000", "100", "0.2")
        listed = self.folder / "independent.prune.in"
        variants = listed.read_bytes().splitlines(keepends=True)
        listed.write_bytes(b"".join(variants[:: len(variants) // MAX_INDEPENDENT_VARIANTS + 1]))

    def unrelated(self) -> pl.DataFrame:
        cutoff = ("--king-cutoff", SECOND_DEGREE_KINSHIP)
        self._run("kinship", "--extract", "independent.prune.in", *cutoff)
        return self._read("kinship.king.cutoff.in.id")

    def components(self, count: int, people: int) -> pl.DataFrame:
        method = ("approx",) if people > MAX_FOR_EXACT_COMPONENTS else ()
        self._run("ancestry", "--extract", "independent.prune.in", "--pca", str(count), *method)
        return self._read("ancestry.eigenvec")

    def regress(self, name: str, has_covariates: bool, *options: str) -> None:
        covariates = ("--covar", "covariates.tsv", "--covar-variance-standardize")
        model = covariates if has_covariates else ()
        modifiers = ("hide-covar", "no-x-sex") if has_covariates else ("allow-no-covars",)
        phenotypes = ("--no-psam-pheno", "--pheno", "analytes.tsv", "--pheno-quantile-normalize")
        self._run(name, *options, *phenotypes, *model, "--glm", *modifiers)

    def _read(self, name: str) -> pl.DataFrame:
        table = pl.read_csv(self.folder / name, separator="\t", infer_schema=False, quote_char=None)
        return table.rename(lambda column: column.lstrip("#")).drop("FID", "SID", strict=False)

    def _run(self, name: str, *options: str) -> None:
        if (program := shutil.which("plink2")) is None:
            raise BiobankError("plink2 is not on the PATH. Install it, or remove `genotypes`.")
        genotypes = (FILESETS[self.path.suffix][0], str(self.path.absolute().with_suffix("")))
        command = [program, *genotypes, "--keep", "people.tsv", *ALWAYS, *options, "--out", name]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, errors="replace")
        if done.returncode:
            said = " ".join((done.stderr.rpartition("Error:")[2] or done.stdout[-300:]).split())
            raise BiobankError(f"plink2 stopped on {self.path.name}: {said}")


def _genotyped(path: Path, person_ids: pl.Series) -> pl.DataFrame:
    """The FID, if the fileset has one, the IID, and the `row` of each genotyped person."""
    listing = fileset(path)[2]
    lines = listing.read_text("utf-8-sig", "replace").splitlines()
    fields = [line.split() for line in lines if line.strip() and not line.startswith("##")]
    header = fields.pop(0) if fields and fields[0][0].startswith("#") else ["#FID"]
    names = ["FID", "IID"] if header[0] == "#FID" else ["IID"]
    if any(len(line) < len(names) for line in fields):
        raise BiobankError(f"{listing.name} has a line without an IID. Correct it.")
    listed = pl.DataFrame(
        [line[: len(names)] for line in fields], dict.fromkeys(names, pl.String), orient="row"
    )
    people = person_ids.alias("IID").to_frame().with_row_index("row")
    found = listed.join(people, "IID", maintain_order="left")
    if (repeated := found["IID"].filter(found["IID"].is_duplicated())).len():
        raise BiobankError(f"{listing.name} lists {repeated[0]!r} twice. Keep one of them.")
    if found.height < MIN_PEOPLE:
        raise BiobankError(
            f"Only {found.height} of the IIDs in {listing.name} are people with the panel, and a "
            f"GWAS needs {MIN_PEOPLE}. The IIDs must be the cohort's person ids."
        )
    return found


def _varies(column: pl.Series) -> bool:
    return column.count() >= MIN_PEOPLE and column.drop_nulls().n_unique() > 2


def _inflation(path: Path) -> float:
    median = scan_tests(path).select(pl.col("neg_log10_p").median()).collect().item()
    return math.nan if median is None else float(chi2.isf(10**-median, 1) / chi2.median(1))
