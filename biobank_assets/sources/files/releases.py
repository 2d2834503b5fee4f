"""Where a cohort's files are, and which releases a pattern such as `{release}/nmr.csv` finds."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path

from biobank_assets.cohort import ONLY_RELEASE
from biobank_assets.ordering import natural_order

PLACEHOLDER = "{release}"


def locate(root: Path, configured: str) -> Path:
    return root / Path(configured).expanduser()


def in_release(pattern: str, release: str) -> str:
    return pattern.replace(PLACEHOLDER, release)


def files_of(root: Path, patterns: Iterable[str], release: str) -> list[str]:
    """The files that paths stand for in a release. A `*` stands for any part of a name."""
    names = []
    for name in (in_release(pattern, release) for pattern in patterns):
        wild = "*".join(map(glob.escape, str(Path(name).expanduser()).split("*")))
        found = glob.glob(wild, root_dir=root) if "*" in name else []  # noqa: PTH207
        names += sorted(found, key=natural_order) or [name]
    return list(dict.fromkeys(names))


def find_releases(root: Path, paths: Iterable[str]) -> list[str]:
    """The names that make any of the patterns a file, with 9 before 10."""
    patterns = {locate(root, path) for path in paths if PLACEHOLDER in path}
    if not patterns:
        return [ONLY_RELEASE]
    return sorted({name for pattern in patterns for name in _matches(pattern)}, key=natural_order)


def _matches(pattern: Path) -> set[str]:
    first, *rest = str(pattern).split(PLACEHOLDER)
    form = re.escape(first) + r"(?P<name>[^/\\]+)" + "(?P=name)".join(map(re.escape, rest))
    form = form.replace(re.escape("*"), r"[^/\\]*")
    pieces = (piece for part in [first, *rest] for piece in part.split("*"))
    found = glob.glob("*".join(map(glob.escape, pieces)))  # noqa: PTH207
    return {match["name"] for path in found if (match := re.fullmatch(form, path))}
