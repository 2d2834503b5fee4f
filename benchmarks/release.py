"""Times this checkout's `biobank run` beside an earlier one's, turn by turn, on the same projects.

    git worktree add ../released a2d0b5a
    python benchmarks/release.py ../released [--whole]

Both run in this environment, with their kernels compiled. The projects are those of `commands.py`,
with the five kinds of study that both have. Each figure is the median of `--turns`. `--whole` times
the demo and the built-in project instead; point BIOBANK_NHANES_SOURCE and BIOBANK_GWAS_SOURCE at
local copies, so that no download is timed.
"""

import argparse
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from commands import BIOBANK, seconds, write_project

KINDS = ["survival", "transfer", "classify", "profile", "risk"]


def timings(checkout: Path, root: Path, is_whole: bool) -> Iterator[tuple[str, float]]:
    def biobank(folder: Path, *arguments: str) -> float:
        line, env = [*BIOBANK, *arguments, "-p", folder], os.environ | {"PYTHONPATH": str(checkout)}
        return seconds(
            lambda: subprocess.run(line, cwd=root, env=env, capture_output=True, check=True)
        )

    if is_whole:
        yield "The demo", biobank(root / "demo", "demo")
        yield "The built-in project", biobank(root, "run")
        return
    small = write_project(root / "small", 1_000, KINDS)
    yield "A first run, of a cohort of 1,000 people", biobank(small, "run", "people")
    yield "Then a `survival` study of it", biobank(small, "run", "survival")
    (small / "dbt_like_sql").mkdir()
    (small / "dbt_like_sql/counts.sql").write_text("SELECT count(*) AS n FROM survival.metrics")
    yield "Then one new SQL file, which is nearly all fixed cost", biobank(small, "run", "survival")
    large = write_project(root / "large", 10_000, KINDS)
    biobank(large, "run", "people")
    yield "`classify` of 10,000 people", biobank(large, "run", "classify")
    scan = write_project(root / "scan", 1_000, ["survival"], width=170, diseases=300)
    before = sum(os.times()[2:4])
    biobank(scan, "run")
    yield "300 diseases and 170 inputs in 1,000 people, CPU time", sum(os.times()[2:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", type=Path)
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--whole", action="store_true")
    given = parser.parse_args()
    checkouts = Path(__file__).resolve().parents[1], given.earlier.resolve()
    taken: dict[str, dict[Path, list[float]]] = defaultdict(lambda: defaultdict(list))
    for checkout in checkouts * given.turns:
        with TemporaryDirectory() as root:
            for name, duration in timings(checkout, Path(root), given.whole):
                taken[name][checkout].append(duration)
    print("| Run | Now | Earlier | Ratio |\n|---|---:|---:|---:|")
    for name, both in taken.items():
        now, earlier = (median(both[checkout]) for checkout in checkouts)
        print(f"| {name} | {now:.1f} s | {earlier:.1f} s | {earlier / now:.1f}× |")


if __name__ == "__main__":
    main()
