"""A transfer of AugMent's shape through `biobank run`, with `clip` and with the default method.

    uv run python benchmarks/augment.py                       # a twentieth of the people
    uv run python benchmarks/augment.py --analytes 1460 2923  # how time grows with the panel
    uv run python benchmarks/augment.py --share 1 --diseases 600

At its own size, 50,000 pairs of 170 inputs and 2,923 analytes are carried to 440,000 other people.
Times are wall time on every core, and include the scan, the hazard ratios and the report. As in the
paper, a fifth of the people is held out; `--evaluation auto` cross-fits the rarer diseases.
With `--folder`, the project is kept, and the same command resumes a run that was cut short.
"""

import argparse
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import polars as pl
import whole_run

from biobank_assets.studies.survival.demo import biobank, proteome

PAIRS, PEOPLE = 50_000, 440_000


def write(folder: Path, pairs: int, people: int, analytes: int, diseases: int) -> dict[str, Any]:
    everyone = biobank.Biobank.draw(pairs + people)
    inputs = everyone.modality("aligned")
    source, target = (
        replace(
            everyone,
            covariates=everyone.covariates[rows],
            traits=everyone.traits[rows],
            follow_up_days=everyone.follow_up_days[rows],
        )
        for rows in (slice(pairs), slice(pairs, None))
    )
    panel = pl.DataFrame({f"p{j}": row for j, row in enumerate(proteome.levels(source, analytes))})
    assays = {"nmr": inputs[:pairs], "proteins": panel}
    paired = source.saved(folder, "paired", assays.items(), source.diagnoses(1))
    large = target.saved(folder, "large", [("nmr", inputs[pairs:])], target.diagnoses(diseases))
    return {
        "cohorts": {
            "paired": {name: paired[name] for name in ("simulated", "id", "modalities")},
            "large": large,
        },
        "studies": {
            "augment": {"kind": "transfer", "source": "paired", "target": "large"}
            | {"inputs": "nmr", "panel": "proteins", "explaining": {"genetics": False}}
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--share", type=float, default=0.05, help="of the pairs and the people")
    parser.add_argument("--analytes", type=int, nargs="+", default=[proteome.PROTEINS])
    parser.add_argument("--diseases", type=int, default=8)
    parser.add_argument("--methods", nargs="+", default=["clip", "lightgbm"])
    parser.add_argument("--evaluation", default="holdout", choices=["holdout", "auto"])
    parser.add_argument("--pairs", type=int, help="in place of their share")
    parser.add_argument("--folder", type=Path)
    given = parser.parse_args()
    size = given.pairs or round(given.share * PAIRS), round(given.share * PEOPLE)
    for analytes, method in product(given.analytes, given.methods):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(given.folder or temporary) / f"{method}_{analytes}"
            config = write(folder, *size, analytes, given.diseases)
            config["studies"]["augment"] |= {"methods": method, "evaluation": given.evaluation}
            seconds, peak = whole_run.run(folder, config)
            files = (path for path in (folder / "data").rglob("*") if path.is_file())
            stored = sum({(s := path.stat()).st_ino: s.st_size for path in files}.values()) / 1e9
            used = f"{seconds:.0f} s, {peak:.1f} GB of memory, {stored:.1f} GB of disk"
            print(f"{method}, {analytes:,} analytes: {used}", flush=True)


if __name__ == "__main__":
    main()
