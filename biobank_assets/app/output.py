"""Writes scores in the format that a file's name asks for."""

from pathlib import Path

import polars as pl

from biobank_assets.app.scoring import Scorer, Scores
from biobank_assets.engine.store.atomic import replacing
from biobank_assets.errors import BiobankError
from biobank_assets.report.xlsx import xlsx
from biobank_assets.spreadsheets import as_text_cells

_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")


def check_output(path: Path, source: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise BiobankError(f"The name of {path} must end in one of {', '.join(_SUFFIXES)}.")
    if path.resolve() == source.resolve():
        raise BiobankError(f"{path} is the file to score. Name another for the results.")


def labelled(scorer: Scorer, scores: Scores) -> pl.DataFrame:
    """The results, with what they mean on every row."""
    return scores.results.with_columns(interpretation=pl.lit(scorer.manifest.statement))


def template(scorer: Scorer) -> str:
    """A CSV file with the columns that the model reads, and no rows."""
    asked = (item.name for item in scorer.manifest.asked)
    names = dict.fromkeys(["participant_id", *scorer.model.visit_columns(), *asked], pl.String)
    return as_text_cells(pl.DataFrame(schema=names)).write_csv()


def write_scores(rows: pl.DataFrame, path: Path) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as temporary:
        if suffix == ".parquet":
            rows.write_parquet(temporary)
        elif suffix == ".xlsx":
            temporary.write_bytes(xlsx({"Scores": rows}))
        else:
            as_text_cells(rows).write_csv(temporary, separator="\t" if suffix == ".tsv" else ",")
