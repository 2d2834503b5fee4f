"""What the store remembers about each partition."""

from pydantic import BaseModel


class Fingerprint(BaseModel):
    """Checksums of all that a partition's outputs depend on."""

    code: str
    settings: str
    inputs: dict[str, str]
    """By the step that each comes from."""


class Link(BaseModel):
    """A hard link to a file of another step, or a copy where there are no links."""

    file: str
    sha256: str
    flags: dict[str, bool]


class Output(BaseModel):
    """A stored frame, view or model."""

    digest: str
    """Of the content."""
    changed_at: float
    rows: int | None = None
    slices: dict[str, str] | None = None
    file: str = ""
    sha256: str = ""
    """Of the file."""
    is_view: bool = False
    links: list[Link] = []
    """The files that hold the rows, if its own has only the columns."""

    @property
    def files(self) -> dict[str, str]:
        """Each with its checksum."""
        return {self.file: self.sha256} | {link.file: link.sha256 for link in self.links}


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
