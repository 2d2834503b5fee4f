"""Messages are written for the command line. These reword them for the page and the endpoint."""

import re

ALLOW_MISSING = "Allow inputs to be missing"
ACCEPT_SHIFT = "Accept values far from those in training"
RECORDS = "people.parquet"
"""The file through which typed people reach the reader."""

_FLAG = re.compile(r"\(--(allow-missing|accept-shift)\)")
_ADVICE_ON_SETTINGS = re.compile(r"(?<=[.?]) [A-Z][^.?`]*`[^`]+`(?:[^.?`]|`[^`]+`)*[.?]")


def for_the_page(message: str) -> str:
    boxes = {"allow-missing": ALLOW_MISSING, "accept-shift": ACCEPT_SHIFT}
    return _FLAG.sub(lambda flag: f"(tick “{boxes[flag[1]]}”)", _plain(message, "the form"))


def for_the_endpoint(message: str) -> str:
    return _FLAG.sub(lambda flag: f"({flag[1].replace('-', '_')})", _plain(message, "the request"))


def _plain(message: str, records: str) -> str:
    """Without advice on biobank.yaml, which the user cannot edit."""
    message = _ADVICE_ON_SETTINGS.sub("", message).replace(RECORDS, records)
    return re.sub("^the ", "The ", message)
