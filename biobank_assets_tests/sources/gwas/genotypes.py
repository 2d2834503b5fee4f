"""The 1000 Genomes test set, with an analyte that one variant and ancestry both shift."""

import gzip
import shutil
from functools import cache

import numpy as np
import polars as pl
import pytest

PEOPLE = 1092
needs_plink2 = pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")


def unpack(shared_data, folder):
    """The path of the `.bed` file."""
    for suffix in ("bed", "bim", "fam"):
        (folder / f"1kg.{suffix}").write_bytes(_content(shared_data, suffix))
    return folder / "1kg.bed"


def planted(shared_data, variant):
    """The people's `id`, and an `analyte` that rises by 0.6 with each first allele of a variant."""
    names = [line.split()[1] for line in _content(shared_data, "bim").decode().splitlines()]
    packed = np.frombuffer(_content(shared_data, "bed"), np.uint8, offset=3).reshape(len(names), -1)
    codes = (packed[:, :, None] >> np.array([0, 2, 4, 6], np.uint8)) & 3
    dosages = np.array([2, 1, 1, 0], np.float32)[codes.reshape(len(names), -1)]
    sample = dosages[::20] - dosages[::20].mean(axis=1, keepdims=True)
    ancestry = np.linalg.svd(sample, full_matrices=False)[2][0]
    noise = np.random.default_rng(0).normal(size=(2, PEOPLE))
    return pl.DataFrame(
        {
            "id": [line.split()[1] for line in _content(shared_data, "fam").decode().splitlines()],
            "analyte": 0.6 * dosages[names.index(variant)] + noise[0],
            "ancestral": ancestry / ancestry.std() + noise[1],
        }
    )


@cache
def _content(shared_data, suffix):
    path = shared_data / f"genetics/genotypes/1kg_phase1_thinned.{suffix}.gz"
    return gzip.decompress(path.read_bytes())
