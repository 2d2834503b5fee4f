"""Errors that a user can act on. The command line prints them as one line, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class BiobankError(Exception):
    """A problem with the user's data, configuration or machine. Says the cause and the remedy."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else lists the first few."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    names = list(by_folded.values())
    listed = ", ".join(map(repr, names[:8])) + (" and others" if len(names) > 8 else "")
    return f"Choose from {listed}." if names else "There are none to choose from."


class StillCopying(BiobankError):
    """A file is still being written, so it is left for a later run."""


class DiskFull(BiobankError):
    """Ends a run at once, since every later write would fail too."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"The disk that holds {folder} is full. Free some space and run again; "
            "the warehouse and all finished work are intact."
        )


def some(names: Iterable[str]) -> str:
    """The first few names, for a message."""
    listed = [repr(name) for name in names]
    return ", ".join(listed[:4]) + (f" and {len(listed) - 4:,} more" if len(listed) > 4 else "")
