"""Tables about the warehouse itself."""

import polars as pl

from biobank_assets.tables.declaration import Column, declare, flag, tally, text

FILES = declare(
    "meta.files",
    "One row is a source file.",
    text("source", "The cohort or reference source that reads the file."),
    text("release", "The release that the file belongs to."),
    text("name", "The file's name."),
    text(
        "status",
        "`ok`; `not_published` if the source has no such file; `failed` if it has or should "
        "have one that could not be fetched or read.",
        allowed=("ok", "not_published", "failed"),
    ),
    text("sha256", "Checksum of the file's content.", nullable=True),
    tally("rows", "Rows in the file, where known.", nullable=True),
    text("location", "The file's path within its source.", nullable=True),
    text("detail", "Why the file failed.", nullable=True, is_private=True),
    key=("source", "release", "name"),
)

STATUS = declare(
    "meta.status",
    "One row is a partition of an asset, and whether it was up to date when this was published.",
    text("asset", "The asset's name in the Dagster UI."),
    text("partition", "The release or disease, if there is one.", nullable=True),
    text(
        "state",
        "`current`; `stale` or `waiting` if it was left out of the run; `failed`; or `blocked` "
        "by a failure. Whatever is not current keeps its last good data.",
    ),
    text("reason", "Why it is not current.", nullable=True, is_private=True),
    key=("asset", "partition"),
)

CHANGES = declare(
    "meta.changes",
    "One row is something that a publish of the warehouse changed. A withdrawal deletes the "
    "earlier rows of results, and shows a SQL file's earlier value as `withheld`.",
    tally("publish", "The publish, counted from 1.", low=1),
    Column("published_at", pl.Datetime("us"), "When it happened, in UTC."),
    text(
        "kind",
        "What changed: a source `file`, the rows of a `table`, or one `result`.",
        allowed=("file", "table", "result"),
    ),
    text("name", "The file or table."),
    text("subject", "Which release, result or count.", nullable=True),
    text("before", "The earlier value; null if there was none.", nullable=True),
    text("after", "The new value; null if it is gone.", nullable=True),
    text("reason", "The changed files, settings or code.", nullable=True),
)

TABLES = declare(
    "meta.tables",
    "One row is a table that the product publishes. Any other in this database is an analyst's.",
    text("name", "The table, as `schema.table`."),
    text("description", "What one row is."),
    tally("rows", "Its rows."),
    flag("is_person_level", "Whether its rows describe single people."),
    flag("is_simulated", "Whether any of it is made from simulated data."),
    flag("is_stale", "Whether any of it is out of date; see meta.status."),
    key=("name",),
)
