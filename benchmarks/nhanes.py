"""Harmonising NHANES, against reading the same files with pandas and merging them.

The peer does only that: it keeps the same variables, restores the zeros that pandas misreads, and
applies no recode, bridge, weight or check.

    python benchmarks/nhanes.py FOLDER [--releases 11]
"""

import argparse
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd
import polars as pl

from biobank_assets.sources.nhanes import recode
from biobank_assets.sources.nhanes.harmonise import harmonise
from biobank_assets.sources.nhanes.mapping import load_mapping
from biobank_assets.sources.nhanes.releases import RELEASES, Release

Paths = Mapping[str, Path]


def with_biobank_assets(releases: list[Release], paths: Paths) -> int:
    mapping = load_mapping({})
    return pl.concat(harmonise(release, paths, mapping).people for release in releases).height


def with_pandas(releases: list[Release], paths: Paths) -> int:
    merged = []
    for release in releases:
        wanted: dict[str, set[str]] = {}
        for variable in load_mapping({}).values():
            if (file := variable.file(release)) in paths:
                wanted.setdefault(file, {"SEQN"}).update(recode.inputs(variable, release))
        people = None
        for file, variables in wanted.items():
            frame = pd.read_sas(paths[file], format="xport", encoding=None)[sorted(variables)]
            frame = frame.mask(frame.abs() < 1e-70, 0)
            people = frame if people is None else people.merge(frame, "left", "SEQN")
        merged.append(people)
    return len(pd.concat(merged))


def measure(method: Callable[..., int], *arguments: object) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    rows = method(*arguments)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{method.__name__:20} {rows:8,} rows {wall:6.2f} s {cpu:6.2f} CPU s")
    return wall, cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CDC's XPT files, gzipped or not, at any depth")
    parser.add_argument("--releases", type=int, default=len(RELEASES), help="how many to read")
    options = parser.parse_args()
    files = (path for path in options.folder.rglob("*") if ".xpt" in path.name.lower())
    paths = {path.name.split(".")[0].upper(): path for path in files}
    releases = [r for r in RELEASES.values() if r.demographics in paths][: options.releases]
    ours = measure(with_biobank_assets, releases, paths)
    peer = measure(with_pandas, releases, paths)
    print(f"pandas takes {peer[0] / ours[0]:.2f}x as long, and {peer[1] / ours[1]:.2f}x the CPU")


if __name__ == "__main__":
    main()
