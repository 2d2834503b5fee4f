"""The table of stored models."""

import polars as pl

from biobank_assets.tables import Column, count, declare, flag, tally, text
from biobank_assets.tables.common import COHORT, STUDY

MODELS = declare(
    "meta.models",
    "One row is a study's stored model: its manifest and its model card.",
    STUDY,
    text("kind", "The kind of study."),
    text("method", "How the model was fitted."),
    text("summary", "What its output means."),
    text("claim", "Whether that is an `association` or a `future risk`."),
    COHORT,
    count("training_rows", "Samples that it was trained on."),
    tally("seed", "The seed of its splits and training."),
    text("data_fingerprint", "A checksum of the data that it was trained on."),
    flag("is_smoke", "Whether training was cut short; it is then never served."),
    Column("limits", pl.List(pl.String), "What it must not be taken for."),
    text("card", "The model card, in Markdown."),
    key=("study",),
)
