"""The files that go with a file of genotypes or summary statistics."""

from pathlib import Path

from biobank_assets.errors import BiobankError

FILESETS = {".bed": ("--bfile", ".bim", ".fam"), ".pgen": ("--pfile", ".pvar", ".psam")}
"""For each kind of genotype file: plink2's option, and the files of variants and of people."""


def fileset(path: Path) -> list[Path]:
    """The files of genotypes, variants and people."""
    if path.suffix not in FILESETS:
        raise BiobankError(f"Genotypes {path.name!r} must be a PLINK `.bed` or `.pgen` file.")
    return [path, *(path.with_suffix(suffix) for suffix in FILESETS[path.suffix][1:])]


def metadata_path(path: Path) -> Path:
    """Where GWAS-SSF keeps a file's metadata."""
    return path.with_name(f"{path.name}-meta.yaml")
