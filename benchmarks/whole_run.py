"""`biobank run` of a project, in wall time on every core, with its peak memory."""

import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

import psutil
import yaml

BIOBANK = str(Path(sys.executable).with_name("biobank"))

# A process of its own starts the run, since a child inherits its parent's peak memory.
_PEAK_KB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_SAMPLE_SECONDS = 0.1


def run(
    folder: Path, config: Mapping[str, Any], env: Mapping[str, str] | None = None
) -> tuple[float, float]:
    """Seconds and gigabytes.

    Each line of the run's log follows the wall and CPU seconds so far, and the most memory that was
    sampled since the line before.
    """
    (folder / "biobank.yaml").write_text(yaml.safe_dump(dict(config), sort_keys=False))
    command = [sys.executable, "-c", _PEAK_KB, BIOBANK, "run", "-p", str(folder)]
    start, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, env=env, text=True) as starter:
        assert starter.stdout and starter.stderr
        meter = _Meter(starter.pid)
        for line in starter.stderr:
            used = f"{time.perf_counter() - start:5.0f} s {meter.cpu_seconds:5.0f} CPU s"
            print(f"{used} {meter.peak():4.1f} GB | {line}", end="", file=sys.stderr, flush=True)
        peak = starter.stdout.read()
    if starter.returncode:
        raise SystemExit("The run failed.")
    return time.perf_counter() - start, int(peak) * 1024 / 1e9


def answer(folder: Path, query: str) -> float:
    """The one number that a query of the project's warehouse gives."""
    command = [BIOBANK, "sql", "-p", str(folder), query, "--format=csv"]
    return float(subprocess.check_output(command).split()[-1])


class _Meter:
    """Samples the child of a process."""

    def __init__(self, pid: int) -> None:
        self.cpu_seconds, self._latest, self._most = 0.0, 0, 0
        Thread(target=self._sample, args=(psutil.Process(pid),), daemon=True).start()

    def peak(self) -> float:
        """Gigabytes, since it was last asked."""
        most, self._most = self._most, self._latest
        return most / 1e9

    def _sample(self, parent: psutil.Process) -> None:
        with suppress(psutil.Error):
            while not (children := parent.children()):
                time.sleep(_SAMPLE_SECONDS)
            while True:
                self.cpu_seconds = sum(children[0].cpu_times()[:2])
                self._latest = children[0].memory_info().rss
                self._most = max(self._most, self._latest)
                time.sleep(_SAMPLE_SECONDS)
