"""What the store remembers about each partition."""

from pydantic import BaseModel


class Fingerprint(BaseModel):
    """Checksums of all that a partition's outputs depend on."""

    code: str
    settings: str
    inputs: dict[str, str]
    """By the step that each comes from."""


class Output(BaseModel):
    """A stored frame or model."""

    digest: str
    """Of the content."""
    changed_at: float
    rows: int | None = None
    slices: dict[str, str] | None = None
    file: str = ""
    sha256: str = ""
    """Of the file."""


class Check(BaseModel):
    """A finding that does not stop a step."""

    name: str
    passed: bool
    detail: str


class Record(BaseModel):
    """A partition's last good outputs."""

    partition: str
    fingerprint: Fingerprint
    outputs: dict[str, Output]
    stored_at: float
    causes: list[str] = []
    """The changes to files, settings or code that led to it."""
    checks: list[Check] = []


class Failure(BaseModel):
    """Why a partition's last update failed."""

    fingerprint: Fingerprint
    message: str
    traceback: str = ""
    table: str | None = None
    """The table whose schema check failed, if that was the cause."""
