import pytest

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import make_samples
from biobank_assets.cohort.design import SurveyDesign
from biobank_assets.cohort.population import default_training_releases

DESIGN = SurveyDesign(weights={}, default_weight="w", never_pooled=(("short", "long"),))


@pytest.mark.parametrize(
    ("tested", "scans", "expected"),
    [
        ((), False, ["early", "long"]),
        ((), True, ["early", "short"]),
        (("early",), True, ["short"]),
        (("long",), True, ["early"]),
        (("short",), False, ["early"]),
    ],
)
def test_training_never_holds_the_people_who_test_or_scan_it_under_other_ids(
    tested, scans, expected
):
    samples = make_samples(
        range(3), release=["early", "short", "long"], is_in_pooled=[True, False, True]
    )
    cohort = Cohort("survey", samples, {}, info=CohortInfo(design=DESIGN))
    assert default_training_releases(cohort, tested, scans=scans) == expected
