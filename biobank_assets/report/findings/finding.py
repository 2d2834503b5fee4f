"""What a study found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    """A headline that can stand alone, then the sentences that support and limit it."""

    headline: str
    details: list[str] = field(default_factory=list)
