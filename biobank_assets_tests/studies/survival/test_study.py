"""The survival study and the scan's steps, on a small version of the biobank demo."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import numpy as np
import polars as pl
import pytest
from distributed import LocalCluster
from polars.testing import assert_frame_equal

from biobank_assets.engine import StepContext
from biobank_assets.engine import parallel as compute
from biobank_assets.studies.survival.demo import biobank, proteome
from biobank_assets.survival import solver
from biobank_assets.survival.scan import Scan
from biobank_assets.survival.steps import arms, batches

TABLES = ("metrics", "comparisons", "associations")
COMMON = ["same_055", "same_056", "gain_057", "same_058", "same_059"]


def project(folder, **changes):
    config = biobank.write(folder, people=6000, diseases=60)
    for name in biobank.MODALITIES:
        config["cohorts"]["biobank"]["modalities"][name]["columns"] = [
            f"{name}_{index:03}" for index in range(140, 167)
        ]
    config["studies"]["scan"] |= {
        "arms": {"metabolome": ["metabolome"], "aligned": ["aligned"]},
        "analytes": ["aligned_140", "aligned_141", "age"],
        "outcomes": ["gain_000", *COMMON],
        "replicates": 100,
        **changes,
    }
    return config


def results(built):
    return {name: built.sql(f"from survival.{name} order by all") for name in TABLES}


def assert_same(built, expected, **tolerance):
    for name, found in results(built).items():
        assert_frame_equal(found, expected[name], **tolerance)


def scanned(built):
    return sorted(
        task.partition
        for task in built.run.tasks
        if task.was_computed and task.step.name == "studies/scan/scan"
    )


@pytest.fixture(scope="module", autouse=True)
def _small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solver, "BATCH", 2)
        yield


@pytest.fixture(scope="module")
def local(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    return results(build(folder, project(folder)))


def test_the_planted_gain_and_only_it_is_found(local):
    gains = local["comparisons"].filter(
        pl.col("q_value") < 0.05, pl.col("delta") > 0, metric="c_index"
    )
    assert gains["disease", "arm", "baseline"].rows() == [("gain_057", "aligned", "metabolome")]
    assert gains["ci_low"].item() > 0
    assert local["metrics"]["is_simulated"].all()


def test_a_rare_disease_gets_rows_that_say_so(local):
    for table in ("metrics", "associations"):
        statuses = local[table].filter(disease="gain_000")["status"]
        assert statuses.len() == 2 and statuses.str.starts_with("too few events").all()
    assert local["associations"].drop_nulls("q_value").height == 2 * len(COMMON)


def test_adding_a_disease_computes_only_that_one(build, tmp_path, local):
    build(tmp_path, project(tmp_path, outcomes=["gain_000", *COMMON[1:]]))
    built = build(tmp_path, project(tmp_path))
    assert scanned(built) == COMMON[:1]
    assert_same(built, local, abs_tol=1e-5, rel_tol=1e-3)


def interrupt_after_a_batch(build, folder, config):
    def interrupt(job, done, total, unit=""):
        if job.step.name == "studies/scan/scan" and done:
            assert (done, total, unit) == (
                2,
                len(config["studies"]["scan"]["outcomes"]),
                "diseases",
            )
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(StepContext, "progress", interrupt)
        build(folder, config)


def test_an_interrupted_scan_resumes(build, tmp_path, local):
    interrupt_after_a_batch(build, tmp_path, project(tmp_path))
    built = build(tmp_path)
    assert len(scanned(built)) == 4
    assert_same(built, local, abs_tol=1e-5, rel_tol=1e-3)


def test_a_failing_disease_leaves_the_others(build, tmp_path, local, monkeypatch):
    run, events = Scan.run, local["metrics"].filter(disease="same_058")["events"][0]

    def failing(scan, outcomes, threads):
        if events in outcomes.event.sum(axis=0):
            raise FloatingPointError
        return run(scan, outcomes, threads)

    monkeypatch.setattr(Scan, "run", failing)
    built = build(tmp_path, project(tmp_path), may_fail=True)
    assert list(built.failures) == ["studies/scan/scan [same_058]"]
    assert set(built.sql("from survival.comparisons")["disease"]) == set(COMMON) - {"same_058"}


@pytest.mark.parametrize(
    "use", [{"arms": {"leak": ["Same_055"]}}, {"analytes": ["Same_055"]}, {"exposures": "Same_055"}]
)
def test_a_column_with_an_outcomes_name_is_no_input(build, tmp_path, use):
    config = project(tmp_path, **use)
    config["cohorts"]["biobank"]["modalities"]["aligned"]["rename"] = {"aligned_150": "Same_055"}
    built = build(tmp_path, config, may_fail=True)
    assert "it has the name of an outcome" in " ".join(built.failures.values())


def test_more_cores_give_the_same_results(build, tmp_path, local, monkeypatch):
    monkeypatch.setattr(compute, "cores", lambda: 6)
    monkeypatch.setattr(arms, "cores", lambda: 6)
    assert_same(build(tmp_path, project(tmp_path)), local, check_exact=True)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two worker processes."""
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        )
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard"]
        command += [f"--local-directory={tmp_path}"]
        workers = [stack.enter_context(subprocess.Popen(command, cwd=tmp_path)) for _ in range(2)]
        for worker in workers:
            stack.callback(worker.kill)
        scheduler.wait_for_workers(2, timeout=120)
        yield scheduler.scheduler_address, workers


def test_a_cluster_that_loses_a_worker_gives_the_same_results(
    build, tmp_path, local, cluster, monkeypatch
):
    address, workers = cluster

    def deadly(work, batch):
        """The first batch to start takes its worker down."""
        try:
            (tmp_path / "killed").mkdir()
        except FileExistsError:
            return work(batch)
        return os.kill(os.getpid(), signal.SIGKILL)

    def on_cluster(work, each, dask, at_once):
        assert dask == address
        return compute.map_batches(partial(deadly, work), each, dask)

    monkeypatch.setattr(batches, "map_batches", on_cluster)
    built = build(tmp_path, project(tmp_path) | {"compute": {"dask": address}})
    assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    assert_same(built, local, check_exact=True)


def test_a_cluster_resumes_a_wide_scan_and_chooses_its_signatures(build, tmp_path, cluster):
    config = proteome.write(tmp_path, people=2500, proteins=510, diseases=5)
    outcomes = ["dense_001", "mixed_002", "none_003", "sparse_004"]
    config["studies"]["scan"] |= {"outcomes": outcomes, "evaluation": "holdout"}
    interrupt_after_a_batch(build, tmp_path, config)
    built = build(tmp_path, config | {"compute": {"dask": cluster[0]}})
    assert scanned(built) == outcomes[2:]
    assert set(built.sql("FROM survival.metrics")["disease"]) == set(outcomes)
    planted = pl.read_csv(tmp_path / "proteome/planted.csv").filter(disease="sparse_004")
    first = built.sql("FROM survival.signatures WHERE size = 5 AND rank = 1")
    assert first.filter(disease="sparse_004")["analyte"].item() in planted["analyte"]


def test_names_stay_text_and_gaps_are_counted(build, tmp_path):
    random, n = np.random.default_rng(0), 300
    marker, disease, arm = 'IL-6/"x" 0/1', "../Crohn's [a]", "+ marker"
    values = random.normal(size=n)
    pl.DataFrame(
        {
            "id": np.append(np.arange(n - 1), n),
            "person": np.append(np.arange(n - 1), 50),
            "age": random.uniform(40, 70, n),
            marker: pl.Series(values).scatter(range(10), None),
            "smoking": random.choice(["never", "current"], n),
            "years": random.exponential(np.exp(-values)),
            "ill": random.integers(2, size=n),
        }
    ).write_csv(tmp_path / "people.csv")
    cohort = {
        "id": "id",
        "person": "person",
        "modalities": {
            "clinical": {"path": "people.csv", "columns": ["age", "smoking"]},
            "assay": {"path": "people.csv", "columns": [marker]},
        },
        "outcomes": {
            disease: {"path": "people.csv", "time": "years", "event": "ill", "unit": "years"}
        },
    }
    study = {
        "kind": "survival",
        "cohort": "c",
        "arms": {"base": "clinical", arm: ["clinical", marker]},
    }
    built = build(tmp_path, {"cohorts": {"c": cohort}, "studies": {"s": study}})
    found = results(built)
    assert found["metrics"]["disease", "arm", "n"].rows() == [
        (disease, arm, 289),
        (disease, "base", 289),
    ]
    assert found["associations"]["analyte"].to_list() == [marker]
    assert found["associations"]["ci_low"].item() > 2
    assert "s: 10 samples lack over half of assay, and leave every arm." in built.notices
