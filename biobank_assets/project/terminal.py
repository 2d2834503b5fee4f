"""Progress and notices on standard error: a live bar on a terminal, plain lines in a log."""

import time
from collections.abc import Iterable, Sequence
from typing import Self

from rich import box, progress
from rich.console import Console
from rich.table import Table

from biobank_assets.engine import Step
from biobank_assets.engine.observer import Observer

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

_NOTABLE_SECONDS = 1.0
_LOG_EVERY_SECONDS = 10.0


class TerminalObserver(Observer):
    _done: int
    _counted_at: float
    _logged: float

    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[count]}", markup=False),
            console=err,
            transient=True,
            disable=not err.is_terminal,
        )
        self._task = self._bar.add_task("Looking for changes", total=None, count="")
        self._start_clocks()
        self.notices: list[str] = []

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if err.is_terminal:
            self._bar.stop()

    def started(self, step: Step) -> None:
        self._start_clocks()
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(step.name, total=None, count="")

    def progress(self, step: Step, done: int, total: int, unit: str) -> None:
        now = time.monotonic()
        if done < self._done:
            self._counted_from = self._counted_at
        self._done, self._counted_at = done, now
        count = f"{done:,} of {total:,} {unit}".rstrip()
        if 0 < done < total:
            count += f", {duration((now - self._counted_from) * (total - done) / done)} left"
        self._bar.update(self._task, completed=done, total=total, count=count)
        self.counted(step, count)

    def counted(self, step: Step, count: str) -> None:
        if not err.is_terminal and time.monotonic() - self._logged > _LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            err.print(f"  {step.name}: {count}")

    def finished(self, step: Step) -> None:
        if (elapsed := time.monotonic() - self._started) > _NOTABLE_SECONDS:
            err.print(f"{duration(elapsed):>9}  {step.name}", style="dim")

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
            err.print(f"Note: {text}", style="yellow")

    def _start_clocks(self) -> None:
        """A step may count up several times, and each count has its own time left."""
        self._started = self._logged = self._counted_from = self._counted_at = time.monotonic()
        self._done = 0


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    Console(
        markup=False, highlight=False, emoji=False, width=None if out.is_terminal else 200
    ).print(table)
