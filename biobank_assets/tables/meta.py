"""Tables about the warehouse itself."""

import polars as pl

from biobank_assets.tables.declaration import Column, Table

FILES = Table(
    "meta.files",
    "One row is a source file.",
    (
        Column("source", pl.String, "The cohort or reference source that reads the file."),
        Column("release", pl.String, "The release that the file belongs to."),
        Column("name", pl.String, "The file's name."),
        Column(
            "status",
            pl.String,
            "`ok`; `not_published` if the source has no such file; `failed` if it has or should "
            "have one that could not be fetched or read.",
            allowed=("ok", "not_published", "failed"),
        ),
        Column("sha256", pl.String, "Checksum of the file's content.", nullable=True),
        Column("rows", pl.Int64, "Rows in the file, where known.", nullable=True, low=0),
        Column("location", pl.String, "The file's path within its source.", nullable=True),
        Column("detail", pl.String, "Why the file failed.", nullable=True),
    ),
    key=("source", "release", "name"),
)

STATUS = Table(
    "meta.status",
    "One row is a partition of an asset, and whether it was up to date when this was published.",
    (
        Column("asset", pl.String, "The asset's name in the Dagster UI."),
        Column("partition", pl.String, "The release or disease, if there is one.", nullable=True),
        Column(
            "state",
            pl.String,
            "`current`; `stale` or `waiting` if it was left out of the run; `failed`; or `blocked` "
            "by a failure. Whatever is not current keeps its last good data.",
        ),
        Column("reason", pl.String, "Why it is not current.", nullable=True),
    ),
    key=("asset", "partition"),
)

CHANGES = Table(
    "meta.changes",
    "One row is something that a publish of the warehouse changed.",
    (
        Column("publish", pl.Int64, "The publish, counted from 1.", low=1),
        Column("published_at", pl.Datetime("us"), "When it happened, in UTC."),
        Column(
            "kind",
            pl.String,
            "What changed: a source `file`, the rows of a `table`, or one `result`.",
            allowed=("file", "table", "result"),
        ),
        Column("name", pl.String, "The file or table."),
        Column("subject", pl.String, "Which release, result or count.", nullable=True),
        Column("before", pl.String, "The earlier value; null if there was none.", nullable=True),
        Column("after", pl.String, "The new value; null if it is gone.", nullable=True),
        Column("reason", pl.String, "The changed files, settings or code.", nullable=True),
    ),
)

TABLES = Table(
    "meta.tables",
    "One row is a table that the product publishes. Any other in this database is an analyst's.",
    (
        Column("name", pl.String, "The table, as `schema.table`."),
        Column("description", pl.String, "What one row is."),
        Column("rows", pl.Int64, "Its rows.", low=0),
        Column("is_person_level", pl.Boolean, "Whether its rows describe single people."),
        Column("is_simulated", pl.Boolean, "Whether any of it is made from simulated data."),
        Column("is_stale", pl.Boolean, "Whether any of it is out of date; see meta.status."),
    ),
    key=("name",),
)
