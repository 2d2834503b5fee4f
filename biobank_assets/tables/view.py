"""A table that is computed from another whenever it is read, and so takes no space."""

import polars as pl

from biobank_assets.storable import Storable

VIEW = "view"
"""The output that a step gives in place of the rows of a table with `view_of`."""


class View(Storable):
    """Beside the declared columns, which are copied, linear functions of the other table's."""

    formulas: dict[str, tuple[str, float, float]]
    """By name: a column, the factor that it is multiplied by, and the constant that is added."""

    def computed(self, rows: pl.DataFrame) -> pl.DataFrame:
        present = set(rows.columns)
        return pl.DataFrame(
            [
                (rows[column].cast(pl.Float64) * factor + constant).cast(pl.Float32).alias(name)
                for name, (column, factor, constant) in self.formulas.items()
                if column in present
            ]
        )
