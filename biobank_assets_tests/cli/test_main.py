import os
import subprocess

from biobank_assets_tests.commands import COMMAND

AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
"""Root may otherwise write anywhere."""


def test_a_read_only_project_is_told_what_to_do(tmp_path):
    (tmp_path / "biobank.yaml").write_text("studies: {}")
    tmp_path.chmod(0o555)
    command = [*AS_A_USER, *COMMAND, "run", "-p", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert str(tmp_path / "data") in line and "copy the project" in line
