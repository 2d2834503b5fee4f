import pytest

from biobank_assets.sources.files.cohort import read_release
from biobank_assets.sources.files.settings import FilesCohort


@pytest.fixture
def read(tmp_path):
    """Writes files, given as text by name, and reads the cohort that the settings describe."""

    def read(files, release="all", **settings):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        usual = {"id": "id", "modalities": {"m": next(iter(files), None)}}
        return read_release("c", FilesCohort.model_validate(usual | settings), tmp_path, release)

    return read
