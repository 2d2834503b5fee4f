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
