"""Takes small counts, extremes, rare levels and ids out of the sentences of tables and cards."""

import re
from collections.abc import Iterable

_COUNT = re.compile(
    r"(?<![\w.,])\d[\d,]*(?= (?:people|person|samples?|events?|cases?|implausible)\b)"
    r"|(?<=: )\d+(?=, and \d+ are needed)"
)
_OF_ONE_PERSON = {
    r", which ends at \S+ years": "",  # the longest follow-up
    r"\S+(?= may be a code for a gap)": "an extreme value",
    r"(separation in [^=]*)=.*": r"\1",  # a level without events is often a rare one
}


def without_small_cells(text: str, smallest: int) -> str:
    if smallest == 1:
        return text
    for pattern, replacement in _OF_ONE_PERSON.items():
        text = re.sub(pattern, replacement, text)

    def shown(count: re.Match[str]) -> str:
        is_small = 0 < int(count[0].replace(",", "")) < smallest
        return f"under {smallest}" if is_small else count[0]

    return _COUNT.sub(shown, text)


def without_ids(condition: str, identifiers: Iterable[str] = ()) -> str:
    """A study's `where`, as results record it. One that picks people by id is not quoted."""
    names = "|".join(map(re.escape, ("sample_id", "person_id", *identifiers)))
    has_ids = re.search(rf"(?i)(?<!\w)({names})(?!\w)", condition)
    return "a condition on their ids" if has_ids else condition
