"""A table that is computed from others whenever it is read, and so takes no space."""

from biobank_assets.storable import Storable


class View(Storable):
    """What a step gives in place of rows, if they are a cheap query of tables that it needs.

    Only the query is stored, and the warehouse has it as a view. If the step is partitioned, so
    are those tables, and the query must serve for one partition or for all.
    """

    query: str
    reads: tuple[str, ...]
    renamed: dict[str, str] = {}
    """The columns that SQL cannot tell from another, by their names in the query."""
