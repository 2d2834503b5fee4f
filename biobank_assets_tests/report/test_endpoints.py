import re

import polars as pl
import pytest

from biobank_assets.report.labels import Labels
from biobank_assets.report.methods import endpoint_methods
from biobank_assets.report.results import read_results
from biobank_assets.report.wording import as_text
from biobank_assets.settings.study import CohortStudy
from biobank_assets_tests.clinic import clinic_people, clinic_settings


@pytest.fixture(scope="module")
def described(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("endpoints")
    clinic_people().with_columns(
        had=pl.col("bmi") > 30, onset=pl.col("years") - 1, ill=pl.col("crp") > 1
    ).write_csv(folder / "people.csv")
    clinic = clinic_settings(path="people.csv")
    clinic["modalities"]["clinical"]["columns"].append("had")
    clinic["outcomes"]["death"]["history"] = "had"
    clinic["outcomes"]["gout"] = {"path": "people.csv", "time": "years", "event": "ill"}
    clinic["outcomes"]["gout"] |= {"unit": "years", "prevalent": "had"}
    project = build(folder, {"cohorts": {"clinic": clinic}}).run.project

    def described(**settings):
        with read_results(project) as results:
            sentences = endpoint_methods(CohortStudy(cohort="clinic", **settings), results)
            text = Labels.of(results, "clinic", {}).in_sentence(" ".join(sentences))
            return re.sub("[“”]", "", as_text(text))

    return described


def test_methods_say_who_was_excluded_only_if_they_were(described):
    assert described(outcomes="death") == (
        "Every outcome was a death: death from any cause. Nobody was excluded for having a disease "
        "at baseline."
    )
    assert described(outcomes="gout") == "Prevalent cases were excluded."
    both = described(endpoints={"exclude_history": True})
    assert "Prevalent cases were excluded for gout." in both
    assert (
        "For death from any cause, people with a history of the disease were excluded (had)."
        in both
    )
