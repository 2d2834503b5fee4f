"""Reads the Catalog's bulk file a block at a time, keeping the significant associations."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content
from biobank_assets.sources.gwas.spreadsheet import Inspection, unquoted
from biobank_assets.sources.gwas.variants import UNDERFLOW, chromosome, is_significant, neg_log10

COLUMNS = {
    "PUBMEDID": "pubmed_id",
    "DISEASE/TRAIT": "reported_trait",
    "CHR_ID": "chromosome",
    "CHR_POS": "position",
    "MAPPED_GENE": "genes",
    "SNPS": "variant",
    "P-VALUE": "p_value",
    "PVALUE_MLOG": "neg_log10_p",
    "P-VALUE (TEXT)": "qualifier",
    "MAPPED_TRAIT": "labels",
    "MAPPED_TRAIT_URI": "terms",
}
REPETITIVE = ("pubmed_id", "reported_trait", "chromosome", "genes", "qualifier", "labels", "terms")
"""Kept as categories, so that each distinct cell is stored and split once."""

BLOCK_BYTES = 24 << 20
MAX_BAD_SHARE = 0.01


@dataclass(frozen=True)
class Parsed:
    """What the look-up needs of a release."""

    associations: pl.DataFrame
    """variant, chromosome, position, neg_log10_p, reported_trait, qualifier and pubmed_id, and the
    cells `genes` and `terms` as they stand."""
    genes: pl.DataFrame
    """Each `gene` of each cell of `genes`."""
    terms: pl.DataFrame
    """Each `term` of each cell of `terms`, significant or not, with its `label` if known."""
    bad_lines: int


def read_catalog(path: Path) -> Parsed:
    """The associations of a plain, gzipped or zipped file. Lines that are broken are counted."""
    kept, traits, bad_lines, inspection = [], [], 0, Inspection(path.name)
    with open_content(path) as stream, ThreadPoolExecutor(1) as reader:
        header = _checked_header(path, stream.readline())
        ahead = reader.submit(_next_block, stream, header)
        while block := ahead.result():
            ahead = reader.submit(_next_block, stream, header)  # unpacked while this one is parsed
            text, broken = block
            rows = _read_rows(text)
            inspection.add(rows)
            bad_lines += broken
            traits.append(rows.select("terms", "labels").unique())
            kept.append(_associations(rows))
    inspection.finish(bad_lines)
    significant = sum(rows.height for rows in kept)
    if significant == 0 or bad_lines > max(2, MAX_BAD_SHARE * inspection.rows):
        raise BiobankError(
            f"{path.name} has {significant:,} significant associations and {bad_lines:,} broken "
            "lines. Replace it with the GWAS Catalog's file as it was downloaded."
        )
    associations = pl.concat(kept, rechunk=True)
    return Parsed(associations, _genes(associations), _terms(pl.concat(traits)), bad_lines)


def column_names(header: bytes) -> list[str]:
    """As the Catalog spells them, though R quotes them and people change their case."""
    return [
        name.strip('" \r\n').upper() for name in header.decode("utf-8-sig", "replace").split("\t")
    ]


def _checked_header(path: Path, header: bytes) -> bytes:
    names = column_names(header)
    if b"\r" in header.rstrip():
        raise BiobankError(f"{path.name} has old Macintosh line ends. Save it with Unix ones.")
    if absent := [name for name in COLUMNS if name not in names]:
        raise BiobankError(
            f"{path.name} has no column {absent[0]!r}. Use the GWAS Catalog's tab-separated file "
            "of associations with ontology annotations."
        )
    return "\t".join(names).encode() + b"\n"


def _next_block(stream: IO[bytes], header: bytes) -> tuple[bytes, int] | None:
    block = stream.read(BLOCK_BYTES)
    return _whole_lines(b"".join([header, block, stream.readline()]), header) if block else None


def _whole_lines(text: bytes, header: bytes) -> tuple[bytes, int]:
    """The lines that have every field, and how many others there are."""
    tabs, codes = header.count(b"\t"), np.frombuffer(text, np.uint8)
    if np.count_nonzero(codes == ord("\t")) == tabs * np.count_nonzero(codes == ord("\n")):
        return text, 0
    lines = [line for line in text.split(b"\n") if line.strip()]
    whole = [line for line in lines if line.count(b"\t") == tabs]
    return b"\n".join([*whole, b""]), len(lines) - len(whole)


def _read_rows(text: bytes) -> pl.DataFrame:
    """The Catalog quotes nothing, and has stray quotes. A trait without a URI goes by its label."""
    rows = pl.read_csv(
        text,
        separator="\t",
        quote_char=None,
        columns=list(COLUMNS),
        infer_schema=False,
        encoding="utf8-lossy",
    ).rename(COLUMNS)
    named = pl.DataFrame(list(map(unquoted, rows))).with_columns(
        pl.col("terms").fill_null(pl.col("labels")),
        pl.col("pubmed_id").str.replace(r"\.00?$", ""),  # as pandas saves a column with a gap
    )
    return named.cast(dict.fromkeys(REPETITIVE, pl.Categorical))


def _associations(rows: pl.DataFrame) -> pl.DataFrame:
    """A haplotype takes its first position and all its genes. Pairs of interacting SNPs go."""
    stated = pl.col("neg_log10_p").cast(pl.Float64, strict=False).replace(float("inf"), None)
    strength = stated.fill_null(neg_log10(pl.col("p_value"))).replace(float("inf"), UNDERFLOW)
    is_interaction = pl.col("variant").str.contains(" x ", literal=True).fill_null(True)
    position = pl.col("position").str.split_exact(";", 0).struct[0].cast(pl.Float64, strict=False)
    names = rows["chromosome"].unique().drop_nulls().cast(pl.String)
    first = pl.select(chromosome(pl.lit(names).str.extract(r"^(\w+)"))).to_series()
    return (
        rows.with_columns(neg_log10_p=strength.fill_nan(None))
        .filter(is_significant(pl.col("neg_log10_p")), ~is_interaction)
        .with_columns(
            pl.col("variant").str.strip_chars(),
            pl.col("chromosome").replace_strict(names, first, return_dtype=pl.String),
            position=position.cast(pl.Int64, strict=False),
        )
        .drop("p_value", "labels")
    )


def _genes(associations: pl.DataFrame) -> pl.DataFrame:
    """Names such as Y_RNA are left out: they would tie together the many places they stand for."""
    names = pl.col("genes").cast(pl.String).replace("No mapped genes", None)
    placed = (
        associations.select("genes", "chromosome")
        .unique()
        .with_columns(gene=names.str.replace_all(" [-–—] ", ",").str.extract_all(r"[^,;\s]+"))
        .explode("gene")
        .drop_nulls("gene")
    )
    is_one_place = pl.col("chromosome").drop_nulls().n_unique().over("gene") <= 2
    return placed.filter(is_one_place).select("genes", "gene").unique().sort("gene")


def _terms(traits: pl.DataFrame) -> pl.DataFrame:
    """Labels can hold commas, so a term's label comes from a row that has no other, if any does."""
    cell, labels = pl.col("terms").cast(pl.String), pl.col("labels").cast(pl.String)
    uris = cell.str.replace_all(r"[^,\s]*/", "").str.extract_all(r"[^,\s]+")
    ids = pl.when(cell.str.contains("^https?:")).then(uris).otherwise(pl.concat_list(cell))
    is_alone = ids.list.len() == 1
    split = pl.when(is_alone).then(pl.concat_list(labels)).otherwise(labels.str.split(", "))
    listed = (
        traits.unique()
        .drop_nulls("terms")
        .select("terms", is_alone=is_alone, term=ids, label=split)
    )
    best = (
        listed.filter(pl.col("term").list.len() == pl.col("label").list.len())
        .explode("term", "label")
        .sort("term", ~pl.col("is_alone"), "label", nulls_last=True)
        .unique("term", keep="first")
    )
    members = listed.select("terms", "term").explode("term").unique()
    return members.join(best.select("term", "label"), "term", "left").sort("term")
