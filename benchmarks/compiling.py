"""What the first run after installing spends on compiling, kernel by kernel.

    python benchmarks/compiling.py [PROJECT]

It runs the demo, or else the project, on one thread and with an empty cache of machine code. Times
are CPU seconds, each less those of the kernels that it calls. They include pyedger's, and
JAX's, which compiles again in every run.
"""

import os
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


class Clock:
    """Books the time to the innermost compilation that is under way."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = Counter()
        self.versions: Counter[str] = Counter()
        self._open: list[str] = []
        self._since = 0.0

    def start(self, name: str) -> None:
        self._book()
        self._open.append(name)

    def stop(self) -> None:
        self._book()
        self._open.pop()

    def _book(self) -> None:
        now = time.process_time()
        if self._open:
            self.seconds[self._open[-1]] += now - self._since
        self._since = now


def time_numba(clock: Clock) -> None:
    from numba.core import event

    class Listener(event.Listener):
        """What numba compiles of its own, such as NumPy's functions, counts toward the caller."""

        def on_start(self, compiling: Any) -> None:
            if name := self._kernel(compiling):
                clock.start(name)
                clock.versions[name] += 1

        def on_end(self, compiling: Any) -> None:
            if self._kernel(compiling):
                clock.stop()

        def _kernel(self, compiling: Any) -> str | None:
            function = compiling.data["dispatcher"].py_func
            name = f"{function.__module__}.{function.__name__}"
            is_kernel = name.startswith(("biobank_assets.", "pyedger."))
            return name.removeprefix("biobank_assets.") if is_kernel else None

    event.register("numba:compile", Listener())


def time_jax(clock: Clock) -> None:
    """Tracing, lowering and XLA each announce their start and their duration."""
    from jax import monitoring

    def started(name: str, *_: Any, **__: Any) -> None:
        if name.startswith("/jax/core/compile/"):
            clock.start("JAX")
            clock.versions["JAX"] += "backend_compile" in name

    def ended(name: str, *_: Any, **__: Any) -> None:
        if name.startswith("/jax/core/compile/"):
            clock.stop()

    monitoring.register_scalar_listener(started)
    monitoring.register_event_duration_secs_listener(ended)


def main(project: str | None) -> None:
    with TemporaryDirectory() as scratch:
        os.environ |= {"NUMBA_CACHE_DIR": scratch, "OMP_NUM_THREADS": "1"}
        from biobank_assets.cli import app

        clock = Clock()
        time_numba(clock)
        time_jax(clock)
        folder = project or str(Path(scratch, "demo"))
        app(["run" if project else "demo", "-p", folder], standalone_mode=False)
    print("\nSeconds  Versions  Kernel")
    for name in sorted(clock.seconds, key=clock.seconds.__getitem__, reverse=True):
        print(f"{clock.seconds[name]:7.2f}  {clock.versions[name]:8}  {name}")
    print(f"{sum(clock.seconds.values()):7.2f}  {clock.versions.total():8}  in all")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
