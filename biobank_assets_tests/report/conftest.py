import pytest

from biobank_assets_tests.report.invented import MARKUP, every_table, published


@pytest.fixture(scope="session")
def whole(tmp_path_factory):
    """A project that has every table, with markup in its names."""
    diseases = [MARKUP, *(f"disease_{n}" for n in range(16))]
    return published(
        tmp_path_factory.mktemp("whole") / "a <b> project", every_table(disease=diseases)
    )
