"""The columns of a figure that comes with a bootstrap interval, and of the two areas."""

import polars as pl

from biobank_assets.tables.declaration import Column


def with_interval(name: str, description: str) -> tuple[Column, ...]:
    """A nullable figure, followed by the limits of its interval."""
    return (
        Column(name, pl.Float64, description, nullable=True),
        *(
            Column(f"{name}_ci_{end}", pl.Float64, f"{word} 95% limit of `{name}`.", nullable=True)
            for end, word in (("low", "Lower"), ("high", "Upper"))
        ),
    )


DISCRIMINATION = (
    *with_interval("auroc", "Area under the ROC curve: 0.5 is chance."),
    *with_interval("auprc", "Average precision: chance is the share of cases."),
)
