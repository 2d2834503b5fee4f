"""A table with a column for each sample, and perhaps columns that annotate its rows."""

import re
from collections.abc import Collection

import polars as pl

from biobank_assets.errors import some
from biobank_assets.sources.files.cells import MISSING_NUMBER
from biobank_assets.sources.files.formats import layout
from biobank_assets.sources.files.formats.delivery import (
    ANNOTATIONS,
    Delivery,
    distinct_names,
    turned,
)

_NAMING = (
    r"metaboliteidentification|biochemical|(?:metabolite|compound|chemical|feature)?name|metabolite"
    r"|otuid|cladename"
)
_ANNOTATING = re.compile(
    "|".join(heading for headings in ANNOTATIONS.values() for heading in headings)
    + r"|(?:row|average)?(?:rt|retentiontime)(?:min|minutes|s|sec)?|ri|ret(?:ention)?index"
    r"|ccs|charge"
    r"|(?:pubchem|chebi|chemspider|cas|ncbitax|tax|entrez(?:gene)?|gene|row|alignment)(?:c?id)?"
    r"|taxonomyid"
    r"|(?:exact|monoisotopic|neutral|molecular)(?:mass|weight)|mw|(?:mz|rt)(?:med|min|max)|npeaks"
    r"|chr|chrom|chromosome|start|end|strand|(?:gene|effective)?length|description|confidence|lod|lloq"
    r"|(?:chemical|molecular)?formula|smiles|inchi(?:key)?|adduct|platform|pathwaysortorder"
    r"|kingdom|domain|phylum|class|order|family|genus|species|pvalue|qvalue|fdr|log2?fc|foldchange"
    r"|total|sum|mean|average|median|sd|cv|fragmentation|modifications|database(?:version)?|uri"
    r"|reliability|searchengine(?:score)?|smallmoleculeabundance\w*"
)
_NUMBER = r"^\s*[-+−<>≤≥]?\s*[\d.,]+(?:[\s'’]\d{3}[\d.,]*)*(?:[eE][-+]?\d+)?\s*$|^\s*<"
_LOOKED_AT = 2000


def transposed(upright: layout.Format, name: str, exclude: Collection[str]) -> Delivery:
    """A column is a sample unless it is excluded, named as annotation is, or text among numbers."""
    header, left_out = upright.header, set(map(layout.fold, exclude))
    everything = range(len(header))
    body = upright.read(everything, ()).select(pl.col(str(at)).cast(pl.String) for at in everything)
    if not (body["0"].fill_null("").str.strip_chars() != "").all():
        body = body.filter(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    is_worded = _worded(body)
    aside = [
        at for at, cell in enumerate(header) if not at or is_worded[at] or _is_annotation(cell)
    ]
    naming = _naming(header, body, aside, left_out)
    is_sample = not (_is_annotation(header[0]) or layout.is_row_number(header[0], body["0"]))
    if naming and is_sample and header[0].strip() and body["0"].str.contains(_NUMBER).all():
        aside.remove(0)
    body = _variables(body, naming)
    kept = sorted(
        at for at in set(everything) - set(aside) if layout.fold(header[at]) not in left_out
    )
    described = {header[at]: body[str(at)].to_list() for at in aside if at != naming}
    names = body[str(naming)].fill_null("")
    if naming:  # features that were not identified go by their row
        rows = [f"feature {row}" for row in range(1, body.height + 1)]
        names = pl.Series(distinct_names(names.to_list(), rows), dtype=pl.String)
    unasked = [
        header[at] for at in aside if at != naming and layout.fold(header[at]) not in left_out
    ]
    return Delivery(
        samples={header[naming]: pl.Series([header[at] for at in kept], dtype=pl.String)},
        names=names.to_list(),
        values=turned(name, body.select(map(str, kept))),
        described=described,
        decimal=upright.decimal,
        lines=pl.Series([at + 1 for at in kept], dtype=pl.UInt32),
        notices=[f"{some(unasked)} describe the rows, and are no samples."] * bool(unasked),
    )


def _variables(body: pl.DataFrame, naming: int) -> pl.DataFrame:
    """Drops the rows of totals, of types, and with neither a name nor a number."""
    names = body[str(naming)].fill_null("").str.strip_chars()
    is_other = layout.is_summary(names) | layout.is_summary(body["0"])
    is_other |= names.str.contains(r"^#(?:SampleID|q2:)")
    if (names == "").any():
        has_number = body.select(pl.any_horizontal(pl.all().str.contains(_NUMBER))).to_series()
        is_other |= (names == "") & ~has_number.fill_null(False)
    return body.filter(~is_other)


def _is_annotation(heading: str) -> bool:
    plain = layout.letters(heading)
    return bool(_ANNOTATING.fullmatch(plain) or re.fullmatch(_NAMING, plain))


def _worded(body: pl.DataFrame) -> list[bool]:
    """The columns that hold only words, or none, in the rows where most others hold numbers."""
    rows = body.gather_every(max(1, body.height * body.width // 200_000)).head(_LOOKED_AT)
    if rows.is_empty():
        return [False] * body.width
    cells = pl.concat(rows.get_columns())
    is_word = ~cells.str.contains(_NUMBER) & ~cells.str.to_lowercase().is_in(list(MISSING_NUMBER))
    numbers, words = (
        mask.fill_null(False).to_numpy().reshape(body.width, -1)
        for mask in (cells.str.contains(_NUMBER), is_word)
    )
    is_measured = numbers.any(axis=0) & (numbers.sum(axis=0) >= words[1:].sum(axis=0) / 4)
    return list(words[:, is_measured].sum(axis=1) > 4 * numbers[:, is_measured].sum(axis=1))


def _naming(header: list[str], body: pl.DataFrame, aside: list[int], left_out: set[str]) -> int:
    """The first column, unless it only numbers or half names the rows and another names them."""
    first = body.to_series()
    is_poor = first.has_nulls() or first.str.contains(r"^[-\d.,]+$").all()
    is_poor |= layout.fold(header[0]) in left_out or layout.letters(header[0]) in (
        "databaseidentifier",
        "taxonomy",
    )
    others = [at for at in aside[1:] if layout.fold(header[at]) not in left_out]
    named = [at for at in others if re.fullmatch(_NAMING, layout.letters(header[at]))]
    if layout.is_row_number(header[0], first):
        named += [at for at in others if body[str(at)].is_unique().all()]
    return named[0] if is_poor and named else 0
