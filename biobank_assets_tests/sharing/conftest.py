import pytest

from biobank_assets_tests.app.conftest import command
from biobank_assets_tests.sharing.sites import TRAINED, cohort, people


@pytest.fixture(scope="session")
def home_people():
    """Two of them live in a place of their own, and one has a gap."""
    rows = people(701, 1)
    rows[7, "site"] = rows[8, "site"] = "Canaryville"
    rows[9, "urea"] = None
    return rows


@pytest.fixture(scope="session")
def home(tmp_path_factory, build, home_people):
    """A project with a model of each kind, exported to NAME.model in its folder."""
    folder = tmp_path_factory.mktemp("home")
    settings = cohort(folder, "home", home_people) | {"withdrawn": "gone.csv"}
    settings["reinstated"] = ["ID1x0003"]
    settings["modalities"]["clinical"] |= {"drop": {"id": ["ID1x9999"]}, "units": {"urea": "mg/dL"}}
    (folder / "gone.csv").write_text("ID1x9998\n")
    studies = TRAINED | {"ill": TRAINED["ill"] | {"where": "sample_id <> 'ID1x0005'"}}
    build(folder, {"cohorts": {"home": settings}, "studies": studies})
    for study in TRAINED:
        result = command("export", study, "-p", folder, "-o", folder / f"{study}.model")
        assert result.exit_code == 0, result.exception
    return folder
