import socket

import pytest
from threadpoolctl import threadpool_info

from biobank_assets.engine import parallel as compute
from biobank_assets.engine.parallel import map_batches
from biobank_assets.errors import BiobankError


def reciprocal(number):
    return 1 / number, max(pool["num_threads"] for pool in threadpool_info())


@pytest.mark.parametrize("cores", [1, 3])
def test_each_batch_runs_on_one_thread_and_fails_alone(monkeypatch, cores):
    monkeypatch.setattr(compute, "cores", lambda: cores)
    results = dict(zip([1, 0, 2, 4], map_batches(reciprocal, [1, 0, 2, 4]), strict=True))
    assert isinstance(results.pop(0), ZeroDivisionError)
    assert results == {1: (1, 1), 2: (0.5, 1), 4: (0.25, 1)}


def test_an_absent_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(compute, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening.getsockname()[1]}"
        with pytest.raises(BiobankError, match=f"No Dask scheduler answers at {address}"):
            list(map_batches(reciprocal, [1], address))
