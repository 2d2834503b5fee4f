from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.cohort.matching import check_shift, describe_shift, pair_inputs
from biobank_assets.errors import BiobankError

COUNTS = CohortInfo(counts=("m",))
RNG = np.random.default_rng(0)


def cohort(name, columns, **roles):
    frame = pl.DataFrame(columns).with_row_index(ROW)
    samples = make_samples(range(frame.height))
    return Cohort(name, samples, {"m": frame.lazy()}, info=CohortInfo(roles=roles))


def lognormal(median, spread):
    return pl.Series(RNG.lognormal(np.log(median), spread, 1000))


def drawn(values, shares=None):
    return pl.Series(RNG.choice(values, 200, p=shares).tolist())


def test_inputs_pair_by_name_then_role_then_spelling():
    ours = ["Age", "hdl", "X1.5.AG", "CD4+", "alone"]
    theirs = ["CD4-", "1,5-AG", "HDL", "hdl", "age_years"]
    source = cohort("s", {name: [0] for name in ours}, age="Age")
    target = cohort("t", {name: [at] for at, name in enumerate(theirs)}, age="age_years")
    pairing = pair_inputs(source, target, "m", optional=["nowhere"])
    assert pairing.from_target(target).row(0, named=True) == {"Age": 4, "hdl": 3, "X1.5.AG": 1}
    assert pairing.unpaired == ("CD4+", "alone")
    assert pairing.from_target(cohort("t", {"hdl": [7]})).row(0) == (None, 7, None)
    with pytest.raises(BiobankError, match="no column to pair with 'alone'"):
        pair_inputs(source, target, ["hdl", "alone"])


@pytest.mark.parametrize(
    ("ours", "theirs", "problem"),
    [
        (lognormal(95, 0.2), lognormal(5.3, 0.2), "unit"),  # glucose in mg/dL and mmol/L
        (lognormal(78, 0.2), lognormal(172, 0.2), "unit"),  # kilograms and pounds
        (lognormal(2, 1.2), lognormal(0.2, 1.2), "unit"),  # CRP in mg/L and mg/dL
        (lognormal(900, 0.5), lognormal(900, 0.5).log(), "unit"),
        (lognormal(27, 0.2), pl.Series(RNG.normal(size=200)), "unit"),  # z-scores
        (drawn([0, 1]), drawn([1, 2]), "coding"),
        (drawn([0, 1]), drawn(["female", "male"]), "coding"),
        (drawn(["never", "former"]), drawn(["Never", "Former"]), "coding"),
        (lognormal(95, 0.2), lognormal(140, 0.3), None),  # a clinic for diabetes
        (lognormal(2, 1.2), lognormal(6, 1.2), None),
        (lognormal(45, 0.3), lognormal(72, 0.08), None),  # an older cohort
        (drawn([0, 1], [0.95, 0.05]), drawn([0, 1], [0.1, 0.9]), None),
        (drawn(["female"]), drawn(["female", "male"]), None),
    ],
)
def test_other_units_and_codings_are_told_from_other_populations(ours, theirs, problem):
    for found in (describe_shift(ours, theirs), describe_shift(theirs, ours)):
        assert found is None if problem is None else f"another {problem}" in found


def test_taxa_may_differ_between_places_and_in_their_totals():
    def gut(name, shares, total):
        counts = total * RNG.dirichlet(shares, 100)
        return replace(cohort(name, {"a": counts[:, 0], "b": counts[:, 1]}), info=COUNTS)

    source, other_place = gut("s", [1, 50], 100), gut("t", [50, 50], 100)
    pairing = pair_inputs(source, other_place, "m")
    check_shift(pairing, source, other_place)
    fractions = gut("t", [1, 50], 1)
    check_shift(pairing, source, fractions)
    assert pairing.from_target(fractions).sum_horizontal().to_numpy() == pytest.approx(1e6)


def test_counts_are_per_million_of_the_taxa_that_both_cohorts_have():
    source = replace(cohort("s", {"a": [1], "b": [3], "c": [96]}), info=COUNTS)
    target = cohort("t", {"A": [0.1], "b": [0.3], "d": [0.6]})
    pairing = pair_inputs(source, target, "a")
    for values in (pairing.from_source(source), pairing.from_target(target)):
        assert values.to_dicts() == [{"a": pytest.approx(250_000)}]


def test_a_shift_stops_the_study_unless_it_is_accepted():
    source = cohort("s", {"age": lognormal(50, 0.2), "glucose": lognormal(95, 0.2)})
    target = cohort("t", {"age": lognormal(55, 0.2), "glucose": lognormal(5.3, 0.2)})
    pairing = pair_inputs(source, target, "m")
    with pytest.raises(
        BiobankError, match=r"to 't': 'glucose' looks like another unit .* `convert`"
    ):
        check_shift(pairing, source, target)
    check_shift(pairing, source, target, accept=["glucose"])


def test_a_mark_of_women_is_not_taken_for_a_mark_of_men():
    source = cohort("s", {"male": drawn([0, 1])}, sex="male")
    target = cohort("t", {"is_female": drawn([0, 1])}, sex="is_female")
    pairing = pair_inputs(source, target, "m")
    with pytest.raises(BiobankError, match="'male' and 'is_female' may mark opposite sexes"):
        check_shift(pairing, source, target)
    check_shift(pairing, source, target, accept=["male"])
