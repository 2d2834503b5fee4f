"""The clock that the side-by-side benchmarks share."""

import time
from collections.abc import Callable
from typing import Any


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    """The CPU seconds that a call takes, and its result."""
    started = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - started, result


def timed_thrice(
    function: Callable[..., Any], *arguments: Any, **options: Any
) -> tuple[float, Any]:
    """The mean of three calls' CPU seconds, and the last result."""
    seconds = 0.0
    for _ in range(3):
        taken, result = timed(function, *arguments, **options)
        seconds += taken
    return seconds / 3, result
