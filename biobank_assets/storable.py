"""The base of every stored object that is not a table."""

from collections.abc import Iterator
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict

T = TypeVar("T")


class Storable(BaseModel):
    """An immutable record that the store saves and loads without pickle.

    Fields may hold JSON values, numpy arrays, other such records, and lists, tuples or
    string-keyed dicts of those. A union of records needs a `Literal` field to tell them apart.
    Class names are not stored, but field names are: promoted models must still load.
    """

    model_config = ConfigDict(
        frozen=True, arbitrary_types_allowed=True, extra="forbid", defer_build=True
    )

    def exported(self, smallest: int) -> Self:
        """Without what only its own project may hold, such as a figure of under `smallest` people.

        A record that has such a field extends this.
        """
        return self.model_copy(update={name: _exported(value, smallest) for name, value in self})


def parts_of(value: Any, kind: type[T]) -> Iterator[T]:
    """Everything of a kind that a record holds, at any depth."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, Storable | dict | tuple | list):
        for item in value if isinstance(value, tuple | list) else dict(value).values():
            yield from parts_of(item, kind)


def _exported(value: Any, smallest: int) -> Any:
    if isinstance(value, Storable):
        return value.exported(smallest)
    if isinstance(value, dict):
        return {key: _exported(item, smallest) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_exported(item, smallest) for item in value)
    return value
