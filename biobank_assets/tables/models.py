"""The stored models, and the published evidence that results are set beside."""

import polars as pl

from biobank_assets.tables.common import COHORT, DISEASE, STUDY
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

EVIDENCE = Table(
    "evidence.markers",
    "One row is a published finding on a marker and a disease, from the project's evidence table.",
    (
        Column("marker", pl.String, "The marker, spelled as its column is."),
        DISEASE,
        Column("study_design", pl.String, "The design of the cited study."),
        Column("is_causal_design", pl.Boolean, "Whether that design can support causal wording."),
        Column("lead_time_years", pl.Float64, "From sample to diagnosis.", nullable=True, low=0),
        Column("finding", pl.String, "What the study found.", nullable=True),
        Column("citation", pl.String, "Where it was published."),
    ),
)
