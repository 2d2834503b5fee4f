"""Prescriptions, joined to CDC's table of drugs and their classes."""

from pathlib import Path

import polars as pl
import polars.selectors as cs

from biobank_assets.sources.nhanes.releases import stem_of
from biobank_assets.sources.xpt import read_xpt

DRUGS, CLASSES = "RXQ_DRUG", "DRUG_CLASSES"
NEEDED = ("RXDDRGID", "RXDUSE", "RXD030")
"""The drug's code, and the two names of the question whether any was taken."""

TAKES_NOTHING = "takes nothing"

_KEY, _COUNTS = "drug key", ("RXDCOUNT", "RXD295")
_CLASS_NAMES = cs.matches(r"^RXD[DI]CN\d[A-C]$")


def is_prescriptions(file: str) -> bool:
    return stem_of(file) == "RXQ_RX"


def read_drugs(path: Path | None) -> pl.DataFrame:
    """With a list of each drug's classes at every level, and those of its ingredients.

    A source without the table gives one with no drugs, and no column but their code.
    """
    if path is None:
        return pl.DataFrame(schema={NEEDED[0]: pl.String})
    names = pl.concat_list(_CLASS_NAMES).list.filter(pl.element() != "")
    drugs = read_xpt(path).rename(str.upper)
    return drugs.with_columns(names.list.unique(maintain_order=True).alias(CLASSES))


def joined(rows: pl.DataFrame, drugs: pl.DataFrame) -> pl.DataFrame:
    """The rows of those who answered, with the columns of the drug table.

    Someone who takes nothing has one row, in which the drug's columns are blank, 0 or an empty
    list, so that a condition on them is false. For a drug that was not identified they are null.
    """
    code, *questions = NEEDED
    answer = pl.coalesce(name for name in questions if name in rows)
    drugs = drugs.drop(name for name in drugs.columns if name in rows and name != code)
    blanks: dict[type, object] = {pl.String: "", pl.Float64: 0.0, pl.List: []}
    nothing = {name: [blanks[dtype.base_type()]] for name, dtype in drugs.schema.items()}
    known = pl.concat(
        [drugs.with_columns(cs.float().fill_null(0)), pl.DataFrame(nothing, drugs.schema)]
    )
    key = pl.when((answer == 2) | (pl.col(code) != "")).then(code)
    answered = rows.filter(answer.is_in([1.0, 2.0])).with_columns(
        key.alias(_KEY),
        (answer == 2).alias(TAKES_NOTHING),
        *(pl.when(answer == 2).then(0).otherwise(c).alias(c) for c in _COUNTS if c in rows),
    )
    return answered.join(known.rename({code: _KEY}), _KEY, "left", maintain_order="left")
