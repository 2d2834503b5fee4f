import numpy as np
import pytest

from biobank_assets.survival.block_matrix import BlockMatrix
from biobank_assets.survival.outcomes import Outcomes
from biobank_assets.survival.risk_sets import RiskSets
from biobank_assets.survival.signatures import project

PEOPLE = 2000


def signatures(X, reference, sizes, kept=1, strata=None, barred=(), **design):
    outcomes = Outcomes.checked(PEOPLE, np.ones(PEOPLE), np.ones(PEOPLE), **design)
    columns = np.arange(X.shape[1])
    return project(
        BlockMatrix([X - X.mean(axis=0)]),
        np.array([reference], float),
        [RiskSets.of(outcomes, 0)],
        sizes,
        in_panel=columns >= kept,
        is_eligible=~np.isin(columns, barred),
        strata=strata,
    )


def test_it_is_forward_selection_by_least_squares():
    random = np.random.default_rng(0)
    X = random.normal(size=(PEOPLE, 12)) @ (np.eye(12) + random.normal(0, 0.3, (12, 12)))
    reference, chosen = random.normal(size=12), [0]

    def fit(columns):
        return np.linalg.lstsq(np.c_[X[:, columns], np.ones(PEOPLE)], X @ reference)

    for found in signatures(X, reference, [1, 2, 3, 4]):
        chosen.append(min(set(range(12)) - set(chosen), key=lambda j: fit([*chosen, j])[1]))
        assert found.chosen[0].tolist() == chosen[1:]
        np.testing.assert_allclose(found.coef[0, chosen], fit(chosen)[0][:-1], atol=1e-3)
        assert np.count_nonzero(found.coef) == len(chosen)


def test_copies_and_barred_columns_are_not_chosen():
    X = np.random.default_rng(0).normal(size=(PEOPLE, 4))[:, [0, 0, 1, 1, 2, 3]]
    [found] = signatures(X, [0, 1, 0.4, 0.4, 0.1, 5], [4], barred=[5])
    assert found.chosen[0].tolist() in ([2, 4], [3, 4])


@pytest.mark.parametrize("design", ["strata", "at_risk", "weights"])
def test_only_differences_between_people_who_are_compared_count(design):
    X, is_apart = np.random.default_rng(0).normal(size=(PEOPLE, 2)), np.arange(PEOPLE) % 2 == 0
    X[:, 0] += 10 * is_apart
    given = {"strata": 1 * is_apart, "at_risk": is_apart, "weights": 1 + 1e4 * is_apart}
    assert signatures(X, [0.5, 1], [1], kept=0)[0].chosen[0] == [0]
    assert signatures(X, [0.5, 1], [1], kept=0, **{design: given[design]})[0].chosen[0] == [1]
