"""One map over batches of work, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar
from uuid import uuid4

from biobank_assets.engine.context import StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.threads import cores, in_threads

B = TypeVar("B")
R = TypeVar("R")

CONNECT_SECONDS = 30


def map_batches(
    work: Callable[[B], R],
    batches: Sequence[B],
    dask: str | None = None,
    at_once: int | None = None,
) -> Iterator[R | Exception]:
    """Each batch's result or error, in order.

    `work` goes once to each of the cluster's workers, so it is the place for shared data. It runs
    on one thread wherever it runs, so results do not depend on the number of cores. `at_once`
    is the most batches that this machine's memory allows side by side.
    """
    from threadpoolctl import threadpool_limits

    if dask and batches:
        yield from _on_cluster(dask, work, batches)
        return
    # OpenMP's limit is each thread's own.
    threads, limit_openmp = (
        min(cores(), at_once or cores()),
        partial(threadpool_limits, 1, "openmp"),
    )
    with threadpool_limits(1):
        yield from in_threads(threads, partial(_attempt, work), batches, limit_openmp)


def map_fits(context: StepContext, fit: Callable[[B], R], trials: Iterable[B]) -> Iterator[R]:
    """Each trial's result, in order. The first failure is raised."""
    for result in map_batches(fit, list(trials), context.project.config.compute.dask):
        if isinstance(result, Exception):
            raise result
        yield result


def fit_all(context: StepContext, fit: Callable[[B], R], trials: Sequence[B]) -> dict[B, R]:
    """As `map_fits`, with progress."""
    results = {}
    for trial, result in zip(trials, map_fits(context, fit, trials), strict=True):
        results[trial] = result
        context.progress(len(results), len(trials), "fits")
    return results


def _on_cluster(
    address: str, work: Callable[[B], R], batches: Sequence[B]
) -> Iterator[R | Exception]:
    """The scheduler gives the batches of a lost worker to the others."""
    try:
        from distributed import Client
    except ImportError as error:
        raise BiobankError(
            "`compute.dask` needs the extra: install biobank-assets[dask]."
        ) from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BiobankError(
            f"No Dask scheduler answers at {address}. Start one, or remove `compute.dask`."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=10 * CONNECT_SECONDS)
        except TimeoutError as error:
            raise BiobankError(f"The Dask cluster at {address} has no workers.") from error
        [shared] = client.scatter([work], broadcast=True, hash=False)
        futures = [client.submit(_attempt, shared, b, key=f"batch-{uuid4()}") for b in batches]
        while futures:
            try:
                yield futures.pop(0).result()
            except Exception as error:
                yield BiobankError(f"The Dask cluster lost a batch ({error}). Run again to resume.")


def _attempt(work: Callable[[B], R], batch: B) -> R | Exception:
    try:
        return work(batch)
    except Exception as error:
        return error
