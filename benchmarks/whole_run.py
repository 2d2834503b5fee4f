"""`biobank run` of a project, in wall time on every core, with its peak memory."""

import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

BIOBANK = str(Path(sys.executable).with_name("biobank"))

# A process of its own starts the run, since a child inherits its parent's peak memory.
_PEAK_KB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(
    folder: Path, config: Mapping[str, Any], env: Mapping[str, str] | None = None
) -> tuple[float, float]:
    """Seconds and gigabytes."""
    (folder / "biobank.yaml").write_text(yaml.safe_dump(dict(config), sort_keys=False))
    start, command = time.perf_counter(), [BIOBANK, "run", "-p", str(folder)]
    peak = int(subprocess.check_output([sys.executable, "-c", _PEAK_KB, *command], env=env))
    return time.perf_counter() - start, peak * 1024 / 1e9


def answer(folder: Path, query: str) -> float:
    """The one number that a query of the project's warehouse gives."""
    command = [BIOBANK, "sql", "-p", str(folder), query, "--format=csv"]
    return float(subprocess.check_output(command).split()[-1])
