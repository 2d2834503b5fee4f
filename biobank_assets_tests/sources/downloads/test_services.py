import errno
import gzip
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest

from biobank_assets.engine.observer import Observer
from biobank_assets.engine.task import State
from biobank_assets.errors import BiobankError, DiskFull
from biobank_assets.project import assembly
from biobank_assets.project.build import writing
from biobank_assets.project.loading import load_project
from biobank_assets.sources.content import open_content
from biobank_assets.sources.downloads import http, service
from biobank_assets.sources.gwas import steps as gwas_steps
from biobank_assets.sources.nhanes.ingest import watch as nhanes_watch
from biobank_assets.sources.nhanes.releases import RELEASES
from biobank_assets_tests.conftest import write_config
from biobank_assets_tests.stand_in import CATALOG, StandIn

J, MORTALITY = "2017-2018", "NHANES_2017_2018_MORT_2019_PUBLIC.dat"
OTHER_RELEASES = set(RELEASES) - {J}
SMALL_CATALOG = "genetics/catalog/associations_19_rows_verbatim.tsv.gz"


def wanted(demographics, release):
    return [demographics.replace("DEMO", stem) for stem in ("GHB", "HDL", "NEVER")]


def watchers(project, held):
    nhanes = nhanes_watch.nhanes_files_step(project, "nhanes", wanted)
    return [nhanes, gwas_steps.catalog_file_step(project)]


@pytest.fixture(autouse=True)
def _only_watchers(monkeypatch):
    monkeypatch.setattr(assembly, "configured_steps", watchers)
    monkeypatch.setattr(http, "WAITS_SECONDS", (0, 0, 0))
    monkeypatch.setattr(service, "RECHECK_SECONDS", 600)


@pytest.fixture
def server(shared_data):
    with StandIn(shared_data / "nhanes", shared_data / SMALL_CATALOG, OTHER_RELEASES) as stand_in:
        yield stand_in


@pytest.fixture
def project(tmp_path, server):
    write_config(tmp_path / "p", {"sources": {"nhanes": server.url + "/", "gwas": server.url}})
    return tmp_path / "p"


def files(built):
    return {row["name"]: row for row in built.sql("FROM meta.files").to_dicts()}


def path_of(built, name):
    rows = built.sql(f"FROM meta.files WHERE name = '{name}'")
    [path] = nhanes_watch.nhanes_paths(built.run.project, rows).values()
    return path


def cache(project):
    paths = (project / "data/downloads").rglob("*")
    return {path: path.read_bytes() for path in paths if path.is_file()}


def revised(server, name="GHB_J.xpt"):
    """A valid file of the same size, with another value."""
    content = bytearray(server.entries[name].read())
    content[-999] ^= 1
    return bytes(content)


def test_files_arrive_with_their_checksums_and_rows(build, project, server):
    found = files(built := build(project))
    content = server.entries["DEMO_J.xpt"].read()
    assert found["DEMO_J.xpt"]["sha256"] == hashlib.sha256(content).hexdigest()
    assert path_of(built, "DEMO_J.xpt").read_bytes() == content
    assert {name: (row["release"], row["status"], row["rows"]) for name, row in found.items()} == {
        "DEMO_J.xpt": (J, "ok", 9254),
        "GHB_J.xpt": (J, "ok", 6401),
        "HDL_J.xpt": (J, "ok", 7435),
        "NEVER_J.xpt": (J, "not_published", None),
        MORTALITY: (J, "ok", 9254),
        CATALOG: ("2020-03-08", "ok", 19),
    }


def test_a_moved_project_fetches_and_computes_nothing(build, project, server):
    build(project)
    server.downloads.clear()
    moved = shutil.copytree(
        project, project.with_name("moved here"), symlinks=True, copy_function=shutil.copy
    )
    again = build(moved)
    assert (server.downloads, again.computed, again.notices) == ([], set(), [])


def test_passing_faults_are_retried(build, project, server):
    server.fail("DEMO_J.xpt", "html", 429, 500)
    server.fail("GHB_J.xpt", "cut", "disguised", "short")
    server.fail("Laboratory", "html", "short", 503)
    server.fail(CATALOG, "cut", "short", "disguised")
    built = build(project)
    assert files(built)[CATALOG]["rows"] == 19
    for name in ("DEMO_J.xpt", "GHB_J.xpt"):
        assert path_of(built, name).read_bytes() == server.entries[name].read()


@pytest.mark.parametrize("fault", ["html", "disguised", "cut", "short", 404, 429, 500])
def test_a_lasting_fault_is_a_failure_and_leaves_nothing(build, project, server, fault):
    names = ["DEMO_J.xpt", MORTALITY]
    for name in names:
        server.fail(name, *[fault] * 4)
    built = build(project)
    for name in names:
        assert files(built)[name]["status"] == "failed"
        assert not any(name in str(path) for path in cache(project))
        with pytest.raises(BiobankError, match=f"{name} could not be fetched: .* Run again"):
            path_of(built, name)
    assert ("no longer at http://" in files(built)[names[0]]["detail"]) == (fault in ("html", 404))
    assert files(build(project))["DEMO_J.xpt"]["status"] == "ok"


@pytest.mark.parametrize(("published", "has_validators"), [("June 2027", False), (None, True)])
def test_a_revision_is_noticed_by_date_or_by_headers(
    build, project, server, published, has_validators
):
    server.has_validators = has_validators
    old = path_of(build(project), "GHB_J.xpt")
    server.downloads.clear()
    server.revise("GHB_J.xpt", content := revised(server), published)
    assert path_of(build(project), "GHB_J.xpt").read_bytes() == content
    assert server.downloads == ["GHB_J.xpt"]
    assert not old.exists()


def test_beyond_the_time_allowed_only_overdue_files_are_asked_about(
    build, project, server, monkeypatch
):
    build(project)
    monkeypatch.setattr(service, "RECHECK_SECONDS", 0)
    server.downloads.clear()
    for name in ("GHB_J.xpt", "HDL_J.xpt"):
        server.revise(name, revised(server, name))
    os.utime(project / "data/downloads/nhanes/HDL_J.xpt/record.json", (0, 0))
    build(project)
    assert server.downloads == ["HDL_J.xpt"]


def test_a_new_date_on_the_same_content_changes_nothing(build, project, server):
    build(project)
    server.entries["GHB_J.xpt"].published = "Updated June 2027"
    server.catalog_date = "2020-04-01"
    assert build(project).computed == set()


def test_a_bad_revision_fails_and_keeps_the_good_file(build, project, server):
    good = server.entries["GHB_J.xpt"].read()
    build(project)
    server.revise("GHB_J.xpt", good[:-1234], "Updated June 2027")
    built = build(project, may_fail=True)
    [reason] = built.failures.values()
    assert "GHB_J.xpt is cut off" in reason
    assert "earlier copy stays in use" in reason
    assert files(built)["GHB_J.xpt"]["status"] == "failed"
    assert path_of(built, "GHB_J.xpt").read_bytes() == good


def test_new_releases_and_vintages_are_found(build, project, server):
    build(project)
    server.withheld.remove("2015-2016")
    server.add("DEMO_N.xpt", server.entries["DEMO_J.xpt"].read(), "2025-2026")
    vintage = MORTALITY.replace("2019", "2024")
    server.add(vintage, server.entries[MORTALITY].read(), J, component=None)
    found = files(build(project))
    assert found["GHB_I.xpt"]["status"] == found[vintage]["status"] == "ok"
    assert MORTALITY not in found
    assert (found["DEMO_N.xpt"]["release"], found["DEMO_N.xpt"]["status"]) == ("2025-2026", "ok")
    assert found["NHANES_2025_2026_MORT_2019_PUBLIC.dat"]["status"] == "not_published"


def test_an_unlisted_file_is_used_and_a_withdrawn_one_is_not(build, project, server):
    server.entries["GHB_J.xpt"].component = None
    assert files(build(project))["GHB_J.xpt"]["status"] == "ok"
    server.entries["HDL_J.xpt"].published = "Withdrawn"
    assert files(build(project))["HDL_J.xpt"]["status"] == "not_published"


def test_a_catalogue_that_follows_its_announcement_is_still_fetched(build, project, server):
    before = build(project)
    rows = before.sql("FROM meta.files WHERE source = 'gwas_catalog'")
    with open_content(gwas_steps.catalog_path(before.run.project, rows)) as stream:
        table = stream.read()
    server.catalog_date = "2020-04-01"
    assert files(build(project))[CATALOG]["release"] == "2020-03-08"
    server.release_catalog(table + table.splitlines(keepends=True)[-1])
    row = files(build(project))[CATALOG]
    assert (row["release"], row["rows"]) == ("2020-04-01", 20)


def test_without_a_network_the_cache_serves(build, project, server):
    build(project)
    server.stop()
    offline = build(project)
    assert offline.computed == set()
    assert [notice.split(":")[0] for notice in sorted(offline.notices)] == [
        "Could not check CDC for updates",
        "Could not check the GWAS Catalog for updates",
    ]


def test_a_broken_listing_removes_nothing(build, project, server):
    build(project)
    server.fail("Demographics", *["html"] * 5)
    built = build(project)
    assert built.computed == set()
    assert "Could not check CDC" in built.notices[0]


def test_with_neither_network_nor_cache_the_run_fails(build, project, server):
    server.stop()
    failures = build(project, may_fail=True).failures
    assert "set BIOBANK_NHANES_SOURCE to a folder" in failures["cohorts/nhanes/files"]
    assert "cannot be reached" in failures["sources/gwas_catalog/file"]


def test_a_damaged_cache_is_fetched_again(build, project, server):
    path = path_of(build(project), "GHB_J.xpt")
    path.write_bytes(revised(server))
    assert path_of(build(project), "GHB_J.xpt").read_bytes() == server.entries["GHB_J.xpt"].read()


def test_a_preview_fetches_nothing_and_tells_what_would_change(build, project, server):
    build(project)
    before = cache(project)
    server.downloads.clear()
    server.revise("GHB_J.xpt", revised(server), "Updated June 2027")
    with writing(load_project(project), Observer()) as run:
        run.preview()
    tasks = {task.name: task for task in run.tasks}
    assert tasks["cohorts/nhanes/files"].causes == ["GHB_J.xpt changed"]
    assert tasks["meta/files"].state is State.STALE
    assert (server.downloads, cache(project)) == ([], before)


def test_a_full_disk_keeps_the_good_file(build, project, server, monkeypatch):
    def full(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    build(project)
    before = cache(project)
    server.revise("GHB_J.xpt", revised(server))
    monkeypatch.setattr(service, "content_checksum", full)
    with pytest.raises(DiskFull):
        build(project)
    assert cache(project) == before


def test_a_download_that_is_killed_is_not_used(build, project, server, monkeypatch):
    is_killed, answer = threading.Event(), server.answer

    def stalling(method, url):
        status, headers, body = answer(method, url)
        if "DEMO_J.xpt" in url and not is_killed.is_set():
            return status, headers | {"Content-Length": len(body)}, _stalled(body, is_killed)
        return status, headers, body

    monkeypatch.setattr(server, "answer", stalling)
    code = (
        "import sys, pathlib, unittest.mock as mock;"
        "from biobank_assets.sources.nhanes.ingest.cdc import fetch_files;"
        "fetch_files(sys.argv[1], pathlib.Path(sys.argv[2]), lambda *_: [], None, mock.Mock())"
    )
    downloads = project / "data/downloads/nhanes"
    partial = downloads / "DEMO_J.xpt/.incoming/DEMO_J.xpt"
    with subprocess.Popen([sys.executable, "-c", code, server.url, downloads]) as process:
        while process.poll() is None and not (partial.exists() and partial.stat().st_size):
            time.sleep(0.02)
        process.kill()
    is_killed.set()
    assert process.returncode == -signal.SIGKILL
    assert path_of(build(project), "DEMO_J.xpt").read_bytes() == server.entries["DEMO_J.xpt"].read()
    assert not partial.exists()


def _stalled(body, until):
    yield body[: 2 << 20]
    until.wait()


@pytest.fixture
def local(tmp_path, shared_data):
    """A project whose sources are a folder of its own, with files at odd depths and cases."""
    source = tmp_path / "copies"
    (source / "a/b").mkdir(parents=True)
    shutil.copy(shared_data / f"nhanes/{J}/DEMO_J.xpt.gz", source / "a/b/demo_j.XPT.GZ")
    content = gzip.decompress((shared_data / f"nhanes/{J}/GHB_J.xpt.gz").read_bytes())
    (source / "Ghb_J.xpt").write_bytes(content)
    shutil.copy(shared_data / SMALL_CATALOG, source / "associations_r2020-03-08.tsv.gz")
    write_config(tmp_path, {"sources": {"nhanes": "copies", "gwas": "copies"}})
    return source


def test_a_folder_is_searched_at_any_depth_and_case(build, local):
    found = files(built := build(local.parent))
    assert found["DEMO_J.xpt"]["location"] == "a/b/demo_j.XPT.GZ"
    assert path_of(built, "GHB_J.xpt") == local / "Ghb_J.xpt"
    assert found["HDL_J.xpt"]["status"] == found[MORTALITY]["status"] == "not_published"
    (local / "Ghb_J.xpt").touch()
    assert build(local.parent).computed == set()


def test_a_folder_gains_releases(build, local):
    for target in ("2025-2027/DEMO_N.xpt.gz", "DEMO_O.xpt.gz"):
        (local / target).parent.mkdir(exist_ok=True)
        shutil.copy(local / "a/b/demo_j.XPT.GZ", local / target)
    shutil.copy(
        local / "associations_r2020-03-08.tsv.gz", local / "associations_r2021-01-01.tsv.gz"
    )
    releases = {name: row["release"] for name, row in files(build(local.parent)).items()}
    assert (releases["DEMO_N.xpt"], releases["DEMO_O.xpt"]) == ("2025-2027", "2027-2028")
    assert "associations_r2021-01-01.tsv.gz" in releases


@pytest.mark.parametrize(
    ("copy", "name"), [("Ghb_J.xpt", "GHB_J.xpt"), ("a/b/demo_j.XPT.GZ", "DEMO_J.xpt")]
)
def test_a_truncated_local_file_fails(build, local, copy, name):
    (local / copy).write_bytes((local / copy).read_bytes()[:-1001])
    with pytest.raises(BiobankError, match=r"is cut off.*Replace it"):
        path_of(build(local.parent), name)


def test_copies_must_agree(build, local):
    content = (local / "Ghb_J.xpt").read_bytes()
    (local / "a/GHB_J.xpt.gz").write_bytes(gzip.compress(content))
    assert files(build(local.parent))["GHB_J.xpt"]["status"] == "ok"
    (local / "Ghb_J.xpt").write_bytes(content.replace(b"Glyco", b"glyco"))
    assert "differ" in files(build(local.parent))["GHB_J.xpt"]["detail"]


def test_an_emptied_folder_is_a_failure_that_keeps_the_last_files(build, local):
    before = files(build(local.parent))
    shutil.rmtree(local)
    local.mkdir()
    built = build(local.parent, may_fail=True)
    assert "holds no NHANES release" in built.failures["cohorts/nhanes/files"]
    assert files(built) == before
