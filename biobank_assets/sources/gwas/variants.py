"""How every source of variants spells them."""

import math
import sys
from pathlib import Path

import polars as pl

from biobank_assets.errors import BiobankError

SIGNIFICANCE = 5e-8
CATALOG_BUILD = "GRCh38"

HITS = pl.Schema(
    {
        "variant": pl.String(),
        "chromosome": pl.String(),
        "position": pl.Int64(),
        "neg_log10_p": pl.Float64(),
        "effect_allele": pl.String(),
        "beta": pl.Float64(),
    }
)
"""The significant variants of one GWAS."""

UNDERFLOW = -math.log10(sys.float_info.min)
"""The least that a p-value written as 0 can stand for."""


def is_significant(neg_log10_p: pl.Expr) -> pl.Expr:
    """Whether it is genome-wide significant. A p-value rounded to the threshold passes."""
    return neg_log10_p >= -math.log10(SIGNIFICANCE) - 1e-6


def neg_log10(p_value: pl.Expr) -> pl.Expr:
    """-log10 of a p-value in text, such as `3E-917`, which would underflow. Infinite for `0`."""
    parts = p_value.str.to_lowercase().str.split_exact("e", 1)
    mantissa = parts.struct[0].cast(pl.Float64, strict=False)
    exponent = parts.struct[1].fill_null("0").cast(pl.Float64, strict=False)
    return -(mantissa.log10() + exponent)


def chromosome(name: pl.Expr) -> pl.Expr:
    """Spelled 1 to 22, X, Y or MT."""
    plain = name.cast(pl.String).str.to_uppercase().str.replace_all(r"^(CHR)?0?|\.0$", "")
    return plain.replace({"23": "X", "24": "Y", "25": "MT", "26": "MT", "M": "MT"})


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
