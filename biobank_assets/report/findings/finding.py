"""What a study found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    """A headline that can stand alone, then the sentences behind it, the weightiest first."""

    headline: str
    details: list[str] = field(default_factory=list)
    caveat: str = ""
    """What must go with the finding wherever it is shown."""
