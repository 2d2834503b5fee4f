"""A survival study's exposures: a regression on its outcomes by quartile, in three tables."""

from collections.abc import Callable, Iterator

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.analysed import analysed
from biobank_assets.cohort.tables import ANALYSES, EXPOSED
from biobank_assets.regression.analysis import Analysis, Rows
from biobank_assets.regression.description import table_one
from biobank_assets.regression.frame import sampling_frames
from biobank_assets.regression.settings import Regression, TableOne
from biobank_assets.regression.tables import ESTIMATES, PEOPLE
from biobank_assets.studies.survival.settings import SurvivalStudy
from biobank_assets.studies.survival.tables import BASELINE, EXCLUSIONS, HAZARD_RATIOS
from biobank_assets.tables import Table


def study_exposures(
    cohort: Cohort, study: SurvivalStudy, progress: Callable[[int, int], None]
) -> dict[Table, pl.DataFrame]:
    shared = {name: value for name, value in study if name in Regression.model_fields}
    asked = Regression.model_construct(**shared, quantiles=4, table_one=TableOne(medians=()))
    [frame] = sampling_frames(cohort, asked)
    rows: dict[Table, list[dict[str, object]]] = {EXCLUSIONS: [], BASELINE: [], HAZARD_RATIOS: []}
    for done, (response, flow) in enumerate(frame.each_response(), 1):
        for exposure in frame.variables.exposures:
            for table, row in _rows(Analysis(frame, response, flow, exposure)):
                rows[table].append(row | {"disease": response.name, "exposure": exposure})
        progress(done, len(frame.responses))
    found = {table: table.from_rows(rows[table]) for table in rows}
    if frame.is_analysed.any():
        people, outcomes = frame.cohort.filter(pl.Series(frame.is_analysed)), found[EXCLUSIONS]
        names = outcomes["disease"].unique().sort()
        found[ANALYSES] = analysed(people, study, outcomes=names, part=EXPOSED, term=study.terms)
    return found


def _rows(analysis: Analysis) -> Rows:
    yield from ((EXCLUSIONS, step) for step in analysis.flow.steps)
    for row in table_one(analysis, is_tested=False) if analysis.has_enough else ():
        if row["variable"] != PEOPLE:
            yield BASELINE, row | {"exposure_level": row.get("level"), "statistic": row["shown_as"]}
    design = analysis.sample.design
    for row in _ratios(analysis):
        row |= {"hazard_ratio": row.get("estimate"), "log_hazard_ratio": row.get("coefficient")}
        yield HAZARD_RATIOS, row | {"degrees_of_freedom": design and design.degrees_of_freedom}


def _ratios(analysis: Analysis) -> Iterator[dict[str, object]]:
    estimates = (row for table, row in analysis.results() if table is ESTIMATES)
    return (row for row in estimates if row.get("form") != "trend")
