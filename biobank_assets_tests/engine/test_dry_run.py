from biobank_assets_tests.clinic import STUDIES, clinic_config
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.defs.history import biobank


def test_a_dry_run_fails_on_a_wrong_name(tmp_path):
    write_config(tmp_path, clinic_config(tmp_path, {"s": STUDIES["risk"] | {"inputs": "pannel"}}))
    result = biobank(tmp_path, "run", "--dry-run")
    assert result.exit_code == 1
    assert "Would fail: s:" in result.output and "Did you mean 'panel'?" in result.output
