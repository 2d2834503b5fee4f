"""The event-count gate: too few cases give a reason, never a number."""

from collections.abc import Mapping

OK = "ok"
TOO_FEW = "too few"


def gate(counts: Mapping[str, int], minimum: int) -> str:
    """`OK`, or a status such as `too few events: 12, and 80 are needed` for {"events": 12}."""
    for counted, count in counts.items():
        if count < minimum:
            return f"{TOO_FEW} {counted}: {count}, and {minimum} are needed"
    return OK
