"""A transfer of AugMent's shape through `biobank run`, with `clip` and with the default method.

    uv run python benchmarks/augment.py                       # a twentieth of the people
    uv run python benchmarks/augment.py --analytes 1460 2923  # how time grows with the panel
    uv run python benchmarks/augment.py --share 1 --diseases 600

At its own size, 50,000 pairs of 170 inputs and 2,923 analytes are carried to 440,000 other people.
Times are wall time on every core, and include the scan, the hazard ratios and the report. As in the
paper, a fifth of the people is held out; `--evaluation auto` cross-fits the rarer diseases.
"""

import argparse
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import whole_run

from biobank_assets.studies.survival.demo import biobank, proteome

PAIRS, PEOPLE = 50_000, 440_000


def write(folder: Path, share: float, analytes: int, diseases: int) -> dict[str, Any]:
    pairs, people = round(share * PAIRS), round(share * PEOPLE)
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
    given = parser.parse_args()
    for analytes in given.analytes:
        with tempfile.TemporaryDirectory() as name:
            config = write(Path(name), given.share, analytes, given.diseases)
            for method in given.methods:
                config["studies"]["augment"] |= {"methods": method, "evaluation": given.evaluation}
                seconds, peak = whole_run.run(Path(name), config)
                print(
                    f"{method}, {analytes:,} analytes: {seconds:.0f} s, {peak:.1f} GB", flush=True
                )
                shutil.rmtree(Path(name) / "data")


if __name__ == "__main__":
    main()
