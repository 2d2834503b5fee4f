"""Uses several cores by running whole tasks side by side, each with a single BLAS thread."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from multiprocessing.pool import ThreadPool
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def cores() -> int:
    """The cores that this process may use: fewer if OMP_NUM_THREADS or a container says so, and
    one inside `one_blas_thread`."""
    return min([_cpu_count(), *(pool["num_threads"] for pool in _blas().info())])


def one_blas_thread() -> Any:
    """A context. NumPy and SciPy each have a pool of threads, which fight over small matrices."""
    return _blas().limit(limits=1)


def map_threads(threads: int, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    return list(in_threads(threads, function, list(items)))


def in_threads(
    threads: int,
    function: Callable[[T], R],
    items: Sequence[T],
    start_thread: Callable[[], Any] | None = None,
) -> Iterator[R]:
    """The results in order, as they come. The threads do not hold up an interrupted exit."""
    with one_blas_thread():
        if min(threads, len(items)) <= 1:
            yield from map(function, items)
        else:
            with ThreadPool(min(threads, len(items)), start_thread) as pool:
                yield from pool.imap(function, items)


class Once:
    """Values that threads share, each computed by the first to ask for it."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, Lock] = {}
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], R]) -> R:
        with self._locks.setdefault(key, Lock()):
            if key not in self._values:
                self._values[key] = compute()
            return self._values[key]


@cache
def _cpu_count() -> int:
    import joblib

    return joblib.cpu_count()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (only libraries that are loaded can be controlled)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
