import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort.cohort import make_samples
from biobank_assets.cohort.same_people import same_people

RNG = np.random.default_rng(0)
OURS, STRANGERS = RNG.normal(size=(2, 200, 12))


def found(ours, theirs, their_ids=range(200)):
    frames = pl.DataFrame(ours, orient="row"), pl.DataFrame(theirs, orient="row")
    same = same_people(make_samples(range(200)), frames[0], make_samples(their_ids), frames[1])
    return same["ours"].to_list()


@pytest.mark.parametrize("noise", [0, 0.01, 0.3, 0.8])
def test_people_are_recognised_in_a_copy_or_in_a_second_run_of_the_assay(noise):
    assert found(OURS, OURS + noise * STRANGERS) == [*range(200)]


def test_ids_that_collide_are_strangers_even_in_files_that_are_both_sorted():
    assert found(OURS, STRANGERS) == []
    assert found(*(values[values[:, 0].argsort()] for values in (OURS, STRANGERS))) == []


def test_a_few_people_are_found_among_collisions_or_alone():
    assert found(OURS, np.vstack([OURS[:30], STRANGERS[30:]])) == [*range(30)]
    assert found(OURS, np.vstack([OURS[:1], STRANGERS[1:]]), [0, *range(301, 500)]) == [0]


def test_with_only_coarse_inputs_agreement_by_chance_is_not_identity():
    ours, theirs = (values[:, :2].round() for values in (OURS, STRANGERS))
    assert found(ours, theirs) == []
    assert found(ours, ours) == [*range(200)]


def test_samples_are_recognised_where_only_one_cohort_names_their_people():
    values, families = pl.DataFrame(OURS), [f"family {n // 2}" for n in range(200)]
    ours = make_samples(range(200), person_id=families)
    same = same_people(ours, values, make_samples(range(200)), values)
    assert same["ours"].to_list() == same["theirs"].to_list() == [*range(200)]
