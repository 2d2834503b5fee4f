"""Samples by analytes, taken out of a layout that also describes both."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.files.cells import plain_words
from biobank_assets.sources.files.formats.layout import LINE, Decimal, find_name, letters
from biobank_assets.sources.files.formats.limits import check_size

ANNOTATIONS = {
    "unit": ("unit", "units"),
    "uniprot": ("uniprot", "uniprotid", "uniprotaccession", "proteinids"),
    "gene": ("gene", "entrezgenesymbol", "genesymbol", "genename", "genenames", "symbol"),
    "hmdb": ("hmdb", "hmdbid", "grouphmdb", "grouphmdbid", "samplehmdbid"),
    "kegg": ("kegg", "keggid"),
    "pathway": ("subpathway", "pathway", "superpathway"),
    "super_pathway": ("superpathway",),
    "panel": ("panel",),
    "taxonomy": ("taxonomy", "taxon", "lineage", "consensuslineage"),
    "id": ("seqid", "olinkid", "chemid", "compid", "databaseidentifier", "refmetname"),
    "mz": ("mz", "masstocharge", "moverzquant", "rowmz", "averagemz", "mass"),
}
"""The facts that are kept of an analyte, each with what files call it."""

_STUDY_SAMPLE = r"^(?:study[ _]?)?samples?$|^unknown$"
_CONTROL_WELL = r"control|ctrl|qc|calibr|buffer|blank|empty|not[ _]?used|bridg|pool|standard|ipc"


@dataclass
class Delivery:
    """A `Format` whose first column names the samples, and whose last ones are the analytes."""

    samples: Mapping[str, pl.Series]
    """What is said of each sample, by column. The first is its id."""
    names: Sequence[str]
    values: pl.DataFrame
    """A column for each of `names`."""
    described: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    """What is said of each analyte, under the file's headings."""
    vendor: str | None = None
    plate: str | None = None
    """The one of `samples` that names the plate or batch."""
    is_counts: bool = False
    decimal: Decimal | None = "point"
    lines: pl.Series | None = None
    notices: list[str] = field(default_factory=list)

    @property
    def header(self) -> list[str]:
        return [*self.samples, *self.names]

    @property
    def annotations(self) -> list[dict[str, str]]:
        """For each analyte."""
        return annotations_of(self.described, len(self.names))

    def read(self, text: Collection[int], numbers: Collection[int]) -> pl.DataFrame:
        columns = [*self.samples.values(), *self.values]
        usual = pl.int_range(1, len(columns[0]) + 1, eager=True)
        lines = (usual if self.lines is None else self.lines).alias(LINE)
        return pl.DataFrame([lines, *(columns[at].alias(str(at)) for at in [*text, *numbers])])


def annotations_of(
    described: Mapping[str, Sequence[str | None]], count: int
) -> list[dict[str, str]]:
    given = {letters(heading): values for heading, values in described.items()}
    facts = {
        fact: next(given[h] for h in headings if h in given)
        for fact, headings in ANNOTATIONS.items()
        if given.keys() & headings
    }
    return [
        {
            fact: text
            for fact, values in facts.items()
            if (text := (values[at] or "").strip()) not in ("", "NA", "-")
        }
        for at in range(count)
    ]


def distinct_names(names: Sequence[str | None], ids: Sequence[str | None]) -> list[str]:
    """Each name, with its id after it where analytes share the name, and in its place if none."""
    counts = Counter(names)
    return [
        (name if counts[name] == 1 or not key else f"{name} ({key})") if name else key or ""
        for name, key in zip(names, ids, strict=True)
    ]


def is_study_sample(file: str, types: pl.Series) -> pl.Series:
    """By each well's declared type. One that is neither a sample nor a control is refused."""
    plain = plain_words(types).fill_null("sample")
    is_sample = plain.str.contains(_STUDY_SAMPLE) & ~plain.str.contains(_CONTROL_WELL)
    if len(unknown := types.filter(~is_sample & ~plain.str.contains(_CONTROL_WELL))):
        raise BiobankError(
            f"{file} has the sample type {unknown[0]!r}, which is neither Sample nor a kind of "
            "control. Correct it."
        )
    return is_sample


def turned(file: str, values: pl.DataFrame) -> pl.DataFrame:
    """Analytes by samples, as samples by analytes."""
    check_size(file, "columns", values.height)
    if values.is_empty() or not values.width:
        raise BiobankError(f"{file} has no values for any sample.")
    return values.transpose()


def by_heading(rows: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns of a grid, named by its first row. Those with no name are left out."""
    return {column[0].strip(): column[1:] for column in rows if rows.height and column[0]}


def with_id_first(samples: Mapping[str, pl.Series], *ids: str) -> dict[str, pl.Series]:
    filled = [heading for heading, values in samples.items() if values.count()]
    first = find_name(filled, *ids)
    return ({first: samples[first]} if first else {}) | dict(samples)
