"""An invented GWAS Catalog with a planted gene and trait, and an invented table of ions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

PLANTED_GENE = "SIM_PLANTED"
PLANTED_TRAIT = "simulated smoking"
COMMON_TRAIT = "simulated height"
"""Reported at most genes, and with the smallest p-values: it comes first if p alone is ranked."""
PLANTED_ION = "simulated arachidonic acid"

GENES = 400
BACKGROUND_TRAITS = 60

_Association = tuple[tuple[str, ...], int, int]
"""The traits, the gene's number (0 is the planted one), and -log10 p."""


def write(folder: Path, analytes: Sequence[str], planted: str, seed: int = 0) -> dict[str, Any]:
    """Writes the files. Returns `sources`, and the `explaining` settings of a transfer study."""
    named = [name for name in analytes if not name.startswith(("noise", "unknown"))]
    associations = _associations(named, planted, np.random.default_rng(seed))
    (folder / "reference").mkdir(parents=True, exist_ok=True)
    _as_catalog(list(associations)).write_csv(
        folder / "reference/simulated_gwas_catalog.tsv", separator="\t", quote_style="never"
    )
    features = {"analyte": ["unknown_303"], "mz": [303.2324], "ccs": [183.0], "polarity": ["neg"]}
    pl.DataFrame(features).write_csv(folder / "reference/simulated_features.csv")
    ions = [
        (PLANTED_ION, "[M-H]-", 303.2330, 182.6),
        ("simulated isomer", "[M-H]-", 303.2330, 178.5),
        ("simulated compact isomer", "[M-H]-", 303.2330, 165.0),
        ("simulated cation", "[M+H]+", 303.2324, 183.0),
        ("simulated neighbour", "[M-H]-", 303.2540, 183.0),
    ]
    table = pl.DataFrame(ions, ["name", "adduct", "mz", "ccs"], orient="row")
    table.write_csv(folder / "reference/simulated_ions.csv")
    return {
        "sources": {"gwas": "reference/simulated_gwas_catalog.tsv"},
        "explaining": {
            "genetics": {"traits": {PLANTED_TRAIT: "smoking"}},
            "annotation": {
                "features": "reference/simulated_features.csv",
                "reference": "reference/simulated_ions.csv",
            },
        },
    }


def _associations(
    analytes: Sequence[str], planted: str, rng: np.random.Generator
) -> Iterator[_Association]:
    def scattered(trait: str, genes: int) -> Iterator[_Association]:
        for gene in rng.choice(np.arange(3, GENES), genes, replace=False):
            yield (trait,), int(gene), int(rng.integers(5, 30))

    for gene, strength in enumerate((80, 20, 12)):
        yield (f"{planted} measurement",), gene, strength
        yield (PLANTED_TRAIT,), gene, 30 - 10 * gene
        yield (COMMON_TRAIT,), gene, 400
    yield ("simulated alcohol use", "simulated blood pressure"), 0, 60
    yield from scattered(PLANTED_TRAIT, 4)
    yield from scattered(COMMON_TRAIT, 300)
    for analyte in analytes:
        if analyte != planted:
            yield from scattered(f"{analyte} measurement", 3)
    for number in range(1, BACKGROUND_TRAITS + 1):
        yield from scattered(f"simulated trait {number}", int(rng.integers(5, 60)))


def _as_catalog(associations: Sequence[_Association]) -> pl.DataFrame:
    labels = dict.fromkeys(label for traits, _, _ in associations for label in traits)
    uris = {label: f"https://example.org/SIM_{number:07d}" for number, label in enumerate(labels)}
    return pl.DataFrame(
        [
            {
                "PUBMEDID": "simulated",
                "DISEASE/TRAIT": " x ".join(traits),
                "CHR_ID": gene % 22 + 1,
                "CHR_POS": (gene // 22 + 10) * 5_000_000,
                "MAPPED_GENE": f"SIM_{gene}" if gene else PLANTED_GENE,
                "SNPS": f"sim{gene}",
                "P-VALUE": f"1E-{strength}",
                "PVALUE_MLOG": strength,
                "P-VALUE (TEXT)": None,
                "MAPPED_TRAIT": ", ".join(traits),
                "MAPPED_TRAIT_URI": ", ".join(uris[label] for label in traits),
            }
            for traits, gene, strength in associations
        ]
    )
