from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from biobank_assets.studies.classify import kernel
from biobank_assets.studies.classify.features import Matrix
from biobank_assets.studies.classify.kernel import Damping, Kernel


def matrix_of(values):
    values = values.astype(np.float32)
    return Matrix(values, values, np.arange(values.shape[1]))


@pytest.fixture(scope="module")
def households():
    """Pairs that share a label and 200 faint features, under three loud trends that they do not."""
    random = np.random.default_rng(0)
    shared, trends = random.normal(size=(300, 200)), random.normal(size=(3, 200))
    first, second = (matrix_of(shared + 3 * random.normal(size=(300, 3)) @ trends) for _ in "12")
    return first, second, random.integers(2, size=300)


def test_the_broad_kernel_is_scikit_learns_kernel_ridge(households):
    first, second, target = households
    known, new = (normalize(m.levels - first.levels.mean(axis=0)) for m in (first, second))
    # Between unit vectors, the squared distance is 2 (1 - cosine).
    reference = KernelRidge(kernel="rbf", gamma=2, alpha=0.1).fit(known, target - target.mean())
    scores = Kernel.broad(first, target, 2, 0).scores(second)[:, 1]
    assert 8 * np.sinh(scores / 8) == pytest.approx(4 * reference.predict(new), abs=1e-3)


def test_the_local_kernel_is_a_vote_in_which_those_in_a_crowd_count_for_less():
    random = np.random.default_rng(0)
    first, second = (matrix_of(random.normal(size=(300, 8))) for _ in "12")
    target = random.integers(3, size=300)
    model = Kernel.local(first, target, 3, 0)
    known, new = (normalize(model.damping.apply(m.levels - model.centre)) for m in (first, second))
    distances, _ = NearestNeighbors(n_neighbors=10).fit(known).kneighbors()
    weights = np.exp(10 * (distances**2).mean(axis=1) / 2)
    typical = np.median((rbf_kernel(known.astype(float), gamma=10) - np.eye(300)) @ weights)
    votes = rbf_kernel(new, known, gamma=10) * weights @ np.eye(3)[target] / typical
    assert model.scores(second) == pytest.approx(np.arcsinh(3 * votes), abs=1e-3)


def test_the_local_kernel_sees_likeness_under_the_main_trends(households):
    first, second, target = households
    broad, local = (
        (fit(first, target, 2, 0).scores(second).argmax(axis=1) == target).mean()
        for fit in (Kernel.broad, Kernel.local)
    )
    assert broad < 0.75
    assert local > 0.95


def test_one_twin_does_not_make_the_local_kernel_certain(households):
    first, _, target = households
    assert np.ptp(Kernel.local(first, target, 2, 0).scores(first), axis=1).max() < 5


def test_damping_levels_the_leading_components_and_leaves_the_rest():
    sizes = np.array([50, 20, 10, *[9] * 97])
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 100)))[0]
    values = sizes[:, None] * rotation
    damped = np.linalg.svd(Damping.fit(values, 2).apply(values), compute_uv=False)
    average = np.sqrt(np.mean(sizes**2))
    assert damped == pytest.approx(np.minimum(sizes, average), rel=1e-3)


@pytest.mark.parametrize("copies", [1, 3])
def test_one_input_is_enough_however_often_it_is_repeated(copies):
    values = np.random.default_rng(0).normal(size=200)
    matrix, target = matrix_of(np.tile(values[:, None], copies)), (values > 0).astype(int)
    assert (Kernel.local(matrix, target, 2, 0).scores(matrix).argmax(axis=1) == target).mean() > 0.9


def test_a_sample_at_the_centre_has_no_contributions(households):
    first, _, target = households
    model = Kernel.local(first, target, 2, 0)
    assert not model.contributions(replace(first, levels=model.centre[None])).any()


def test_the_model_stops_growing(households, monkeypatch):
    monkeypatch.setattr(kernel, "KERNEL_ROWS", 50)
    first, _, target = households
    assert len(Kernel.local(first, target, 2, 0).directions) == 50
