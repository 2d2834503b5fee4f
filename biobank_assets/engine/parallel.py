"""One map over batches of work, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar
from uuid import uuid4

from biobank_assets.engine.context import StepContext
from biobank_assets.errors import BiobankError
from biobank_assets.threads import cores

B = TypeVar("B")
R = TypeVar("R")

CONNECT_SECONDS = 30


def map_batches(
    work: Callable[[B], R], batches: Sequence[B], dask: str | None = None
) -> Iterator[tuple[B, R | Exception]]:
    """Each batch as it finishes, with its result or its error.

    `work` goes once to each of the cluster's workers, so it is the place for shared data. It runs
    on one thread wherever it runs, so results do not depend on the number of cores.
    """
    on = partial(_on_cluster, dask) if dask and batches else _on_threads
    for index, result in on(work, batches):
        yield batches[index], result


def _on_threads(work: Callable[[B], R], batches: Sequence[B]) -> Iterator[tuple[int, Any]]:
    from threadpoolctl import threadpool_limits

    threads = min(cores(), len(batches))
    with threadpool_limits(1):
        if threads <= 1:
            yield from map(partial(_attempt, work), enumerate(batches))
            return
        # OpenMP's limit is each thread's own. These threads do not hold up an interrupted exit.
        with ThreadPool(threads, partial(threadpool_limits, 1, "openmp")) as pool:
            yield from pool.imap_unordered(partial(_attempt, work), enumerate(batches))


def _on_cluster(
    address: str, work: Callable[[B], R], batches: Sequence[B]
) -> Iterator[tuple[int, Any]]:
    """The scheduler gives the batches of a lost worker to the others."""
    try:
        from distributed import Client, as_completed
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
        futures = {
            client.submit(_attempt, shared, numbered, key=f"batch-{uuid4()}"): numbered[0]
            for numbered in enumerate(batches)
        }
        for future in as_completed(list(futures), loop=client.loop):
            index = futures.pop(future)
            try:
                result = future.result()[1]
            except Exception as error:
                result = BiobankError(
                    f"The Dask cluster lost a batch ({error}). Run again to resume."
                )
            yield index, result


def _attempt(work: Callable[[B], R], numbered: tuple[int, B]) -> tuple[int, R | Exception]:
    index, batch = numbered
    try:
        return index, work(batch)
    except Exception as error:
        return index, error


Trial = TypeVar("Trial")
Result = TypeVar("Result")


def fit_all(
    context: StepContext, fit: Callable[[Trial], Result], trials: Sequence[Trial]
) -> dict[Trial, Result]:
    """Each trial's result. The first failure is raised."""
    results = {}
    for trial, result in map_batches(fit, trials, context.project.config.compute.dask):
        if isinstance(result, Exception):
            raise result
        results[trial] = result
        context.progress(len(results), len(trials), "fits")
    return results
