"""Cohorts in memory whose structure is known, and a study's results without the pipeline."""

import numpy as np
import polars as pl

from biobank_assets.cohort import Cohort, CohortInfo
from biobank_assets.cohort.cohort import ROW, make_samples
from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.clustering.results import Clustering
from biobank_assets.studies.profile.demo import simulate
from biobank_assets.studies.profile.profiler import Profiler
from biobank_assets.studies.profile.samples import extract
from biobank_assets.studies.profile.settings import ProfileStudy
from biobank_assets_tests.real_nhanes import STORED, nhanes_cohort

COLUMNS = 12
SHIFT = 4 * np.resize([1, -1, 0], COLUMNS)


def cohort_of(inputs, others=None, labels=None, info=None, **samples):
    """`inputs` is the modality `panel`; `samples` gives such columns as `release`."""
    panel = inputs if isinstance(inputs, pl.DataFrame) else frame_of(inputs)
    modalities = {"panel": panel, **({} if others is None else {"others": others})}
    return Cohort(
        "planted",
        make_samples(pl.int_range(panel.height, eager=True), **samples),
        {name: frame.with_row_index(ROW).lazy() for name, frame in modalities.items()},
        **({} if labels is None else {"labels": labels.with_row_index(ROW).lazy()}),
        info=CohortInfo(**info or {}),
    )


def nhanes(shared_data):
    """1999-2018, on which the built-in study is fitted."""
    return nhanes_cohort(shared_data, *(release for release in STORED if release != "2017-2020"))


def frame_of(values):
    return pl.DataFrame(values, [f"x{i}" for i in range(values.shape[1])], orient="row")


def samples_of(cohort, **settings):
    study = ProfileStudy(kind="profile", cohort=cohort.name, **{"inputs": "panel"} | settings)
    return extract(cohort, study, cohort.samples["release"].unique().to_list())


def fit(samples, seed=0):
    training, validation = map(samples.inputs_of, (tables.TRAINING, tables.VALIDATION))
    return Profiler.fit(training, validation, samples.layout, 16, seed)


def cluster(samples, profiler, analysis=tables.ALL, seed=0):
    clustering = Clustering(profiler, samples.rows, samples.inputs, samples.controls, seed)
    return clustering.run(clustering.analyses()[analysis])


def correlated(people, rng, columns=COLUMNS):
    """One long Gaussian cloud: a strong factor, a weaker one, and noise."""
    loadings = np.random.default_rng(0).standard_normal((2, columns)) * [[2], [0.7]]
    return rng.standard_normal((people, 2)) @ loadings + rng.standard_normal((people, columns))


def phenotypes(people, seed, separation=7.0):
    """A cohort with three clusters, and each person's."""
    drawn = simulate(people, seed, separation=separation)
    return cohort_of(drawn.select("^marker.*$")), drawn["phenotype"].to_numpy()


def without_clusters(kind, people, seed):
    """A cohort of one of the kinds in `NOISE` or `ARTEFACTS`."""
    rng = np.random.default_rng(seed)
    cloud, group = correlated(people, rng), rng.integers(2, size=people)
    shifted = cloud + np.outer(group, SHIFT)
    named = pl.Series(["a", "b"]).gather(group)
    # Shifted further, since the columns that one group lacks cannot part them.
    blanked = np.where(np.outer(group, np.arange(COLUMNS) < 5), np.nan, 2 * shifted - cloud)
    return {
        "independent": lambda: cohort_of(rng.standard_normal(cloud.shape)),
        "correlated": lambda: cohort_of(cloud),
        "skewed": lambda: cohort_of(-np.exp(cloud / 4)),
        "heavy-tailed": lambda: cohort_of(cloud / np.sqrt(rng.chisquare(3, (people, 1)))),
        "uniform": lambda: cohort_of(cloud / 8 + rng.uniform(0, 9, (people, 1))),
        "rounded": lambda: cohort_of((cloud[:, :3] / 1.5).round().clip(-1, 1)),
        "depth of panel": lambda: cohort_of(_reads(group, rng), info={"counts": ["panel"]}),
        "release": lambda: cohort_of(shifted, release=named),
        "sex": lambda: cohort_of(shifted, named.to_frame("s"), info={"roles": {"sex": "s"}}),
        "assay_availability": lambda: cohort_of(blanked),
        "input smoking": lambda: cohort_of(frame_of(shifted).with_columns(smoking=named)),
    }[kind]()


def _reads(is_deep, rng):
    """Counts of one community, sequenced to two depths."""
    amounts = rng.lognormal(np.linspace(0, -7, 40), 0.7, (len(is_deep), 40))
    return rng.poisson(amounts * np.where(is_deep, 5000, 50)[:, None])


NOISE = ("independent", "correlated", "skewed", "heavy-tailed", "uniform", "rounded")
ARTEFACTS = ("release", "sex", "assay_availability", "input smoking", "depth of panel")
"""Two real groups, which are those of the control of this name."""
