"""The table of stored models."""

import polars as pl

from biobank_assets.tables.common import COHORT, STUDY
from biobank_assets.tables.declaration import Column, Table

MODELS = Table(
    "meta.models",
    "One row is a study's stored model: its manifest and its model card.",
    (
        STUDY,
        Column("kind", pl.String, "The kind of study."),
        Column("method", pl.String, "How the model was fitted."),
        Column("summary", pl.String, "What its output means."),
        Column("claim", pl.String, "Whether that is an `association` or a `future risk`."),
        COHORT,
        Column("training_rows", pl.Int64, "Samples that it was trained on.", low=0),
        Column("seed", pl.Int64, "The seed of its splits and training."),
        Column("data_fingerprint", pl.String, "A checksum of the data that it was trained on."),
        Column("is_smoke", pl.Boolean, "Whether training was cut short; it is then never served."),
        Column("limits", pl.List(pl.String), "What it must not be taken for."),
        Column("card", pl.String, "The model card, in Markdown."),
    ),
    key=("study",),
)
