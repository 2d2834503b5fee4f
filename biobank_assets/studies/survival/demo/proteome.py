"""A cohort the size of UK Biobank's proteomics project, for a scan with signatures.

Proteins reflect age, sex and hidden traits, and come in correlated families. A disease's name says
which of them drive it: a few (`sparse_...`), all a little (`dense_...`), both (`mixed_...`) or none
(`none_...`). `planted.csv` lists the few.
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.studies.survival.demo.biobank import DISEASES, ENDPOINTS, Biobank

PEOPLE, PROTEINS = 50_000, 2923

_SPARSE_AND_DENSE = {"sparse": (1, 0), "dense": (0, 1), "mixed": (0.7, 0.7), "none": (0, 0)}
_FEW, _FAMILY, _ASSAY_PANELS = 4, 4, 8
_RAREST, _COMMONEST = 0.0025, 0.06
_FAILED_SHARE = 0.01
"""Of the samples, on each of the assay's panels."""


def write(
    folder: Path,
    seed: int = 0,
    people: int = PEOPLE,
    proteins: int = PROTEINS,
    diseases: int = DISEASES,
) -> dict[str, Any]:
    """Writes the cohort's files. Returns its part of biobank.yaml."""
    biobank = Biobank.draw(people, seed)
    values, names = levels(biobank, proteins), [f"protein_{j:04}" for j in range(proteins)]
    diagnoses, planted = _diagnoses(biobank, values, diseases)
    for panel in np.array_split(values, _ASSAY_PANELS):
        panel[:, biobank.rng.random(people) < _FAILED_SHARE] = np.nan
    measured = pl.DataFrame(dict(zip(names, values, strict=True)), nan_to_null=True)
    cohort = biobank.saved(folder, "proteome", [("proteins", measured)], diagnoses)
    planted.with_columns(analyte=pl.Series(names).gather(planted["analyte"])).write_csv(
        folder / "proteome" / "planted.csv"
    )
    study = {
        "kind": "survival",
        "cohort": "proteome",
        "arms": {"base": [], "full": ["proteins"]},
        "signatures": {"panel": "proteins", "sizes": [5, 10, 20]},
        "analytes": [],
        "endpoints": dict(ENDPOINTS),
    }
    return {"cohorts": {"proteome": cohort}, "studies": {"scan": study}}


def levels(biobank: Biobank, proteins: int) -> np.ndarray:
    """A row for each protein, standardised."""
    rng, causes = biobank.rng, np.column_stack([_age_and_sex(biobank), biobank.traits])
    strengths = 0.5 / np.arange(1, causes.shape[1] + 1) ** 0.5
    values = rng.normal(0, strengths, (proteins, len(strengths))).astype(np.float32) @ causes.T
    for family in np.split(values, range(_FAMILY, proteins, _FAMILY)):
        family += 0.7 * rng.standard_normal(len(causes), np.float32)
        family += rng.standard_normal(family.shape, np.float32)
        family /= family.std(axis=1, keepdims=True)
    return values


def _age_and_sex(biobank: Biobank) -> np.ndarray:
    both = biobank.covariates.select("age", "sex").to_numpy().astype(np.float32)
    return (both - both.mean(axis=0)) / both.std(axis=0)


def _diagnoses(
    biobank: Biobank, values: np.ndarray, diseases: int
) -> tuple[list[pl.DataFrame], pl.DataFrame]:
    """Each disease's cases, and the rows of the proteins that have large effects."""
    rng, covariates, kinds = biobank.rng, _age_and_sex(biobank), list(_SPARSE_AND_DENSE)
    dense = rng.standard_normal((diseases, len(values)), np.float32) @ values
    cases, planted = [], []
    for index, share in enumerate(np.geomspace(_RAREST, _COMMONEST, diseases)):
        kind = kinds[index % len(kinds)]
        name, (of_few, of_all) = f"{kind}_{index:03}", _SPARSE_AND_DENSE[kind]
        few = rng.choice(len(values), _FEW, replace=False)
        effects = of_few * rng.uniform(0.25, 0.5, _FEW) * rng.choice([-1, 1], _FEW)
        log_risk = effects @ values[few] + 0.7 * of_all * dense[index] / dense[index].std()
        log_risk += covariates @ [rng.uniform(0, 0.7), rng.normal(0, 0.2)]
        cases.append(biobank.cases(name, np.exp(log_risk), share))
        planted += [(name, *row) for row in zip(few, effects, strict=True) if of_few]
    return cases, pl.DataFrame(planted, ["disease", "analyte", "coefficient"], orient="row")
