"""The order of names that hold numbers."""

import re


def natural_order(name: str) -> list[str | int]:
    """A sort key that puts `v9` before `v10`."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))]
