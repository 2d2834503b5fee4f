"""Reads the Catalog's bulk file a block at a time, keeping the significant associations."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content
from biobank_assets.sources.genetics.variants import (
    UNDERFLOW,
    chromosome,
    is_significant,
    neg_log10,
)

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
BLOCK_BYTES = 8 << 20
MAX_BAD_SHARE = 0.01


@dataclass(frozen=True)
class Parsed:
    """What the look-up needs of a release."""

    associations: pl.DataFrame
    """variant, chromosome, position, neg_log10_p, genes, terms, reported_trait, qualifier and
    pubmed_id. Genes and terms are lists."""
    terms: pl.DataFrame
    """The `term` and `label` of every trait, significant or not."""
    bad_lines: int


def read_catalog(path: Path) -> Parsed:
    """The associations of a plain, gzipped or zipped file. Lines that are broken are counted."""
    kept, traits, lines, bad_lines = [], [], 0, 0
    with open_content(path) as stream:
        header = stream.readline()
        _check_header(path, header)
        for block in _blocks(stream):
            rows = _read_rows(header, block)
            lines, bad_lines = lines + len(block), bad_lines + len(block) - rows.height
            traits.append(rows.select("terms", "labels").unique())
            kept.append(_associations(rows))
    significant = sum(rows.height for rows in kept)
    if significant == 0 or bad_lines > max(2, MAX_BAD_SHARE * lines):
        raise BiobankError(
            f"{path.name} has {significant:,} significant associations and {bad_lines:,} broken "
            "lines. Replace it with the GWAS Catalog's file as it was downloaded."
        )
    return Parsed(_without_repeat_families(pl.concat(kept)), _terms(pl.concat(traits)), bad_lines)


def _check_header(path: Path, header: bytes) -> None:
    names = header.decode("utf-8-sig", "replace").rstrip("\r\n").split("\t")
    if absent := [name for name in COLUMNS if name not in names]:
        raise BiobankError(
            f"{path.name} has no column {absent[0]!r}. Use the GWAS Catalog's tab-separated file "
            "of associations with ontology annotations."
        )


def _blocks(stream: IO[bytes]) -> Iterator[list[bytes]]:
    while block := stream.read(BLOCK_BYTES):
        yield [line for line in (block + stream.readline()).split(b"\n") if line.strip()]


def _read_rows(header: bytes, lines: list[bytes]) -> pl.DataFrame:
    """The lines that have every field. Quotation marks are ordinary text."""
    tabs = header.count(b"\t")
    whole = [header.rstrip(b"\n"), *(line for line in lines if line.count(b"\t") == tabs), b""]
    rows = pl.read_csv(
        b"\n".join(whole),
        separator="\t",
        quote_char=None,
        columns=list(COLUMNS),
        infer_schema=False,
        encoding="utf8-lossy",
    ).rename(COLUMNS)
    stated = pl.col("neg_log10_p").cast(pl.Float64, strict=False).replace(float("inf"), None)
    strength = stated.fill_null(neg_log10(pl.col("p_value"))).replace(float("inf"), UNDERFLOW)
    return rows.with_columns(neg_log10_p=strength.fill_nan(None))


def _associations(rows: pl.DataFrame) -> pl.DataFrame:
    """A haplotype takes its first position and all its genes. Pairs of interacting SNPs go."""
    is_interaction = pl.col("variant").str.contains(" x ", literal=True).fill_null(True)
    names = pl.col("genes").replace("No mapped genes", None).fill_null("")
    return rows.filter(is_significant(pl.col("neg_log10_p")), ~is_interaction).select(
        pl.col("variant").str.strip_chars(),
        chromosome(pl.col("chromosome").str.extract(r"^(\w+)")),
        pl.col("position").str.extract(r"^(\d+)").cast(pl.Int64, strict=False),
        "neg_log10_p",
        names.str.replace_all(" - ", ",", literal=True).str.extract_all(r"[^,;\s]+"),
        _term_ids(),
        "reported_trait",
        "qualifier",
        "pubmed_id",
    )


def _term_ids() -> pl.Expr:
    """The last segment of each URI. A trait without a URI is known by its label."""
    ids = pl.col("terms").str.replace_all(r"[^,\s]*/", "").str.extract_all(r"[^,\s]+")
    return ids.fill_null(pl.concat_list("labels")).list.drop_nulls().alias("terms")


def _terms(traits: pl.DataFrame) -> pl.DataFrame:
    """Labels can hold commas, so a term's label comes from a row that has no other, if any does."""
    listed = traits.unique().drop_nulls("labels").select("labels", _term_ids())
    is_alone = pl.col("terms").list.len() == 1
    labels = pl.when(is_alone).then(pl.concat_list("labels")).otherwise(
        pl.col("labels").str.split(", ")
    )  # fmt: skip
    paired = (
        listed.select(is_alone=is_alone, term="terms", label=labels)
        .filter(pl.col("term").list.len() == pl.col("label").list.len())
        .explode("term", "label")
    )
    best = paired.sort("term", ~pl.col("is_alone"), "label").unique("term", keep="first")
    return best.select("term", "label").sort("term")


def _without_repeat_families(associations: pl.DataFrame) -> pl.DataFrame:
    """Names such as Y_RNA stand for many places, and would tie unrelated loci together."""
    is_single = ~pl.col("variant").str.contains("[;,]")
    places = associations.lazy().filter(is_single).select("genes", "chromosome").explode("genes")
    families = places.drop_nulls().unique().group_by("genes").len().filter(pl.col("len") > 2)
    is_family = pl.element().is_in(families.collect()["genes"].implode())
    return associations.with_columns(
        pl.col("genes").list.filter(~is_family).list.unique().list.sort()
    )
