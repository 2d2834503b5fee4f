"""Times an unchanged `biobank run`, and a small change on its way through the daemon into SQL.

    python benchmarks/daemon.py [PROJECT CSV]

The change drops the last row of a CSV file, and then puts it back. The default is a cohort of 400
people with a survival study. A project of your own, such as `data/demo clinic_visits.csv`, must be
up to date, and is copied first.
"""

import os
import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from biobank_assets.warehouse import Warehouse
from biobank_assets_tests.commands import biobank, eventually, serving
from biobank_assets_tests.defs.ui import Ui
from biobank_assets_tests.end_to_end.test_daemon import EXPORT, User


def main(folder: Path, file: Path) -> None:
    biobank("run", "-p", folder)
    started, before = time.monotonic(), os.times()
    biobank("run", "-p", folder)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    print(f"An unchanged run: {time.monotonic() - started:.1f} s ({cpu:.1f} s of CPU)")

    whole, edition = file.read_bytes(), Warehouse(folder / "data").edition
    with serving("ui", "-p", folder) as url:
        ui = Ui(url)
        for content in b"".join(whole.splitlines(keepends=True)[:-1]), whole:
            eventually(lambda: ui.ticks("local_changes") and ui.is_idle(), 600)
            last = edition()
            file.write_bytes(content)
            new = eventually(lambda: (found := edition()) != last and found, 600)  # noqa: B023
            tick = next(t for t in ui.ticks("local_changes", 100) if t["status"] == "SUCCESS")
            print(f"From the sensor's tick to SQL: {new.published_at - tick['timestamp']:.1f} s")
        eventually(ui.is_idle, 600)


if __name__ == "__main__":
    with TemporaryDirectory(ignore_cleanup_errors=True) as root:
        copy = Path(root, "project")
        if sys.argv[1:]:
            shutil.copytree(sys.argv[1], copy, symlinks=True)
            main(copy, copy / sys.argv[2])
        else:
            main(User(copy, seed=0).folder, copy / EXPORT.format(release=1))
