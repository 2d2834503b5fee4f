"""Takes small counts, extremes and rare levels out of the sentences that tables and cards hold."""

import re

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
