"""Compiles loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[F], F]:
    """`njit`, with the machine code kept for the next process if there is anywhere to write it."""
    options["no_cfunc_wrapper"] = True  # no kernel is passed as a value

    def decorate(function: F) -> F:
        try:
            return cast(F, njit(cache=True, **options)(function))
        except RuntimeError:  # a read-only install, and no writable home
            return cast(F, njit(**options)(function))

    return decorate
