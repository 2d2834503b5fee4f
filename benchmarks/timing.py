"""The clock that the side-by-side benchmarks share."""

import time
from collections.abc import Callable
from typing import Any


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """The CPU seconds that a call takes, and its result."""
    started = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - started, result
