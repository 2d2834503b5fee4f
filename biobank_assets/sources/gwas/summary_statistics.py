"""Reads the significant variants of GWAS-SSF, PLINK, REGENIE, BOLT-LMM and SAIGE files."""

import math
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import yaml
from scipy.special import log_ndtr

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content
from biobank_assets.sources.gwas.variants import (
    HITS,
    UNDERFLOW,
    chromosome,
    is_significant,
    metadata_path,
    neg_log10,
)

HEADERS = {
    "variant": ("rsid", "rs_id", "id", "snp", "variant_id", "markerid", "markername"),
    "chromosome": ("chromosome", "#chrom", "chrom", "chr"),
    "position": ("base_pair_location", "bp", "pos", "position", "genpos"),
    "p_value": ("p_value", "p", "pval", "p_bolt_lmm", "p_bolt_lmm_inf", "p.value", "p-value"),
    "neg_log10_p": ("neg_log_10_p_value", "neg_log10_p", "log10_p", "log10p"),
    "effect_allele": ("effect_allele", "a1", "allele1"),
    "frequency": ("effect_allele_frequency", "a1_freq", "a1freq", "effect_allele_freq", "eaf"),
    "beta": ("beta",),
    "ratio": ("odds_ratio", "hazard_ratio", "or"),
    "se": ("standard_error", "se", "log(or)_se"),
    "test": ("test",),
    "failure": ("errcode", "extra"),
    "phenotype": ("phenotype", "trait"),
}
"""What each field may be called, in any letter case. The first that a file has is used."""

MISSING = ["NA", "#NA", "NaN", "nan", ".", ""]
BUILDS = {"grch37": "GRCh37", "hg19": "GRCh37", "grch38": "GRCh38", "hg38": "GRCh38"}


def read_hits(path: Path) -> pl.DataFrame:
    """A file's significant variants, as `HITS`. The rest of the file is never held in memory."""
    strength = pl.col("neg_log10_p")
    is_unreadable = pl.col("stated").is_not_null() & ~(strength >= 0).fill_null(False)
    try:
        tests = scan_tests(path)
        if tests.head(1).collect().is_empty() and _scan(path).head(1).collect().height:
            raise BiobankError(f"{path.name} has no additive test (`ADD`) that succeeded.")
        found = tests.filter(is_significant(strength) | is_unreadable).collect(engine="streaming")
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).splitlines()[0]
        raise BiobankError(f"{path.name} cannot be read ({cause}). Replace it.") from error
    if (unreadable := found.filter(is_unreadable)).height:
        raise BiobankError(
            f"{path.name} gives {unreadable['stated'][0]!r} as the p-value of variant "
            f"{unreadable['variant'][0]}. Use the file as the GWAS program wrote it."
        )
    if found["phenotype"].n_unique() > 1:
        raise BiobankError(f"{path.name} holds several phenotypes. Give each analyte its own file.")
    return _restore_underflow(_typed(path, found)).select(HITS.names())


def scan_tests(path: Path) -> pl.LazyFrame:
    """The additive tests that succeeded, with `neg_log10_p` and the fields of `HEADERS` as text."""
    raw = _scan(path)
    names = {name.strip().casefold(): name for name in raw.collect_schema()}
    found = {field: [names[h] for h in headers if h in names] for field, headers in HEADERS.items()}
    _check_fields(path, found)
    found["position"] = found["position"][:1]  # BOLT-LMM's GENPOS, beside BP, is in morgans
    if "af_allele2" in names:  # SAIGE gives the effect of the second allele
        found |= {
            "effect_allele": [names.get("allele2", "allele2")],
            "frequency": [names["af_allele2"]],
        }
    fields = raw.select(
        pl.coalesce(*columns, pl.lit(None, pl.String)).str.strip_chars().alias(field)
        for field, columns in found.items()
    )
    stated = pl.col("neg_log10_p" if found["neg_log10_p"] else "p_value")
    strength = stated.cast(pl.Float64, strict=False) if found["neg_log10_p"] else neg_log10(stated)
    return fields.filter(
        pl.col("test").str.contains("^ADD($|-WGR)").fill_null(True),
        pl.col("failure").is_null(),
        pl.col("frequency").cast(pl.Float64, strict=False).is_in([0.0, 1.0]).not_().fill_null(True),
    ).with_columns(
        stated=stated,
        neg_log10_p=strength.fill_nan(None),
        variant=pl.coalesce("variant", pl.concat_str("chromosome", "position", separator=":")),
    )


def stated_build(path: Path, configured: str | None) -> str | None:
    """The build of a file's positions, by its GWAS-SSF metadata or else by the configuration."""
    sidecar = metadata_path(path)
    try:
        metadata = yaml.safe_load(sidecar.read_bytes()) if sidecar.exists() else None
    except yaml.YAMLError as error:
        raise BiobankError(f"{sidecar.name} is not valid YAML. Correct or remove it.") from error
    if not isinstance(metadata, dict) or not (assembly := metadata.get("genome_assembly")):
        return configured
    build = BUILDS.get(str(assembly).casefold().partition(".")[0], str(assembly))
    if configured not in (None, build):
        raise BiobankError(
            f"{sidecar.name} says {assembly}, but `build` says {configured}. Correct one of them."
        )
    return build


def _scan(path: Path) -> pl.LazyFrame:
    with open_content(path) as stream:
        header = next((line for line in stream if not line.startswith(b"##")), b"")
    if b"\r" in header.rstrip():
        raise BiobankError(f"{path.name} has old Macintosh line ends. Save it with Unix ones.")
    separator = next((mark for mark in "\t," if mark.encode() in header), None)
    if separator is None and header.strip():
        return _scan_spaced(path, header.decode("utf-8-sig", "replace").split())
    return pl.scan_csv(
        path,
        separator=separator or " ",
        comment_prefix="##",
        null_values=MISSING,
        infer_schema=False,
        encoding="utf8-lossy",
        glob=False,
    )


def _scan_spaced(path: Path, names: list[str]) -> pl.LazyFrame:
    """Any run of spaces parts two cells, since PLINK 1 pads its columns."""
    line = pl.col("line")
    lines = pl.scan_csv(
        path, has_header=False, separator="\0", quote_char=None, comment_prefix="##",
        schema={"line": pl.String}, encoding="utf8-lossy", glob=False, raise_if_empty=False,
    )  # fmt: skip
    cells = lines.filter(line.str.strip_chars() != "").slice(1).select(line.str.extract_all(r"\S+"))
    # A row with too few cells would shift its values, so it gets a p-value that is refused.
    is_whole = line.list.len() == len(names)
    p_values = {*HEADERS["p_value"], *HEADERS["neg_log10_p"]}

    def column(at: int, name: str) -> pl.Expr:
        cell = line.list.get(at, null_on_oob=True).str.strip_chars('"').replace(MISSING, None)
        broken = line.list.join(" ") if name.casefold() in p_values else pl.lit(None)
        return pl.when(is_whole).then(cell).otherwise(broken).alias(name)

    return cells.select(column(at, name.strip('"')) for at, name in enumerate(names))


def _check_fields(path: Path, found: Mapping[str, list[str]]) -> None:
    if not (found["p_value"] or found["neg_log10_p"]):
        lacking = "p-values (`p_value`, `P` or `LOG10P`)"
    elif not (found["variant"] or (found["chromosome"] and found["position"])):
        lacking = "variants (`rsid` or `ID`, or a chromosome and a position)"
    else:
        return
    raise BiobankError(
        f"The first line of {path.name} names no column of {lacking}. "
        "Use a GWAS-SSF, PLINK 2 or REGENIE file."
    )


def _typed(path: Path, hits: pl.DataFrame) -> pl.DataFrame:
    if (hits["position"].cast(pl.Float64, strict=False) % 1 > 0).any():
        raise BiobankError(
            f"{path.name} gives genetic positions, not base pairs. Add a column `BP` or `POS`."
        )
    try:
        return hits.with_columns(
            chromosome(pl.col("chromosome")),
            pl.col("position").cast(pl.Float64).cast(pl.Int64),
            pl.col("effect_allele").str.to_uppercase(),
            pl.col("se").cast(pl.Float64),
            beta=pl.col("beta").cast(pl.Float64).fill_null(pl.col("ratio").cast(pl.Float64).log()),
        )
    except pl.exceptions.InvalidOperationError as error:
        cause = str(error).splitlines()[0]
        raise BiobankError(f"{path.name} has text for a number ({cause}). Correct it.") from error


def _restore_underflow(hits: pl.DataFrame) -> pl.DataFrame:
    """Replaces a p-value of 0 by that of the Wald test, so that the lead variant comes first."""
    z_scores = (hits["beta"] / hits["se"]).abs().to_numpy()
    wald = pl.Series(-(log_ndtr(-z_scores) + math.log(2)) / math.log(10))
    restored = pl.when(wald.is_finite()).then(wald).otherwise(UNDERFLOW)
    strength = pl.when(pl.col("neg_log10_p").is_infinite()).then(restored).otherwise("neg_log10_p")
    return hits.with_columns(neg_log10_p=strength).filter(is_significant(pl.col("neg_log10_p")))
