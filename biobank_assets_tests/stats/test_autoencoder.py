import numpy as np
import pytest

from biobank_assets.engine.store.npz import read_record, write_record
from biobank_assets.stats.autoencoder import Autoencoder

rng = np.random.default_rng(0)
VALUES = rng.normal(size=(900, 2)) @ rng.normal(size=(2, 12)) + rng.normal(0, 0.1, (900, 12))
VALUES[:, -1] = rng.normal(size=900)
VALUES = (VALUES / VALUES.std(axis=0)).astype(np.float32)
IS_GAP = rng.random(VALUES.shape) < 0.15
GAPPED = np.where(IS_GAP, np.nan, VALUES)


@pytest.fixture(scope="module")
def autoencoder():
    return Autoencoder.fit(GAPPED[:500], GAPPED[500:600], latent=4, hidden=(32,))


def test_it_fills_what_can_be_predicted_and_invents_nothing_else(autoencoder):
    filled, truth, is_gap = autoencoder.impute(GAPPED[600:]), VALUES[600:], IS_GAP[600:]
    assert np.array_equal(filled[~is_gap], truth[~is_gap])
    assert ((filled - truth)[:, :-1][is_gap[:, :-1]] ** 2).mean() < 0.15
    assert filled[is_gap[:, -1], -1].std() < 0.3


def test_a_stored_autoencoder_encodes_alike(autoencoder, tmp_path):
    write_record(autoencoder, tmp_path / "model")
    latent = read_record(tmp_path / "model", Autoencoder).encode(GAPPED)
    assert latent.shape == (900, 4)
    assert np.array_equal(latent, autoencoder.encode(GAPPED))


def test_complete_rows_of_a_wide_matrix_are_restored_without_a_bias():
    random = np.random.default_rng(1)
    wide = random.normal(size=(260, 3)) @ random.normal(size=(3, 600))
    wide = ((wide - wide[:160].mean(axis=0)) / wide[:160].std(axis=0)).astype(np.float32)
    fitted = Autoencoder.fit(wide[:160], wide[160:200], latent=8, hidden=(32,))
    assert ((fitted.reconstruct(wide[200:]) - wide[200:]) ** 2).mean() < 0.05
