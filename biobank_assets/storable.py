"""The base of every stored object that is not a table."""

from pydantic import BaseModel, ConfigDict


class Storable(BaseModel):
    """An immutable record that the store saves and loads without pickle.

    Fields may hold JSON values, numpy arrays, other such records, and lists, tuples or
    string-keyed dicts of those. A union of records needs a `Literal` field to tell them apart.
    Class names are not stored, but field names are: promoted models must still load.
    """

    model_config = ConfigDict(
        frozen=True, arbitrary_types_allowed=True, extra="forbid", defer_build=True
    )
