"""Every response of a study on every exposure, as its tables."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import polars as pl

from biobank_assets.cohort import Cohort
from biobank_assets.cohort.cohort import ROW
from biobank_assets.errors import BiobankError, some
from biobank_assets.regression.analysis import Analysis, Row, Rows
from biobank_assets.regression.description import analysed_rows, survival_curves, table_one
from biobank_assets.regression.frame import SamplingFrame, sampling_frames
from biobank_assets.regression.responses import Response
from biobank_assets.regression.sample import Flow, NoWeight
from biobank_assets.regression.scan import Scan
from biobank_assets.regression.settings import Regression
from biobank_assets.regression.tables import (
    BASELINE,
    ESTIMATES,
    EVERYONE,
    EXCLUSIONS,
    SURVIVAL,
    TABLES,
)
from biobank_assets.stats.fdr import q_values
from biobank_assets.stats.gate import OK
from biobank_assets.tables import Table

MOST_DESCRIBED = 25
"""A study with more pairs of a response and an exposure is a scan, and describes none of them."""

_DEFINING = "the response is computed from the exposure"


class Results:
    """A study's rows, as they are found."""

    def __init__(self) -> None:
        self._rows: dict[Table, list[Row]] = defaultdict(list)
        self._scanned: list[pl.DataFrame] = []
        self.people: list[pl.DataFrame] = []
        self.notices: list[str] = []
        self.analysed: list[pl.Series] = []
        """The cohort's rows that are in any model."""

    def add(self, rows: Iterable[tuple[Table, Row]], response: str, exposure: str | None) -> None:
        for table, row in list(rows):
            self._rows[table].append(row | {"response": response, "exposure": exposure})

    def add_scanned(self, estimates: pl.DataFrame, response: str) -> None:
        self._scanned.append(ESTIMATES.from_frame(estimates, response=response))

    def tables(self) -> dict[Table, pl.DataFrame]:
        frames = {table: table.from_rows(self._rows[table]) for table in TABLES}
        is_main = pl.col("form").is_in(["sd", "category"])
        frames[ESTIMATES] = (
            pl.concat([*self._scanned, frames[ESTIMATES]])
            .with_columns(family=pl.when(~is_main).then("form"))
            .with_columns(q_values("p_value", "adjustment", "subgroup", "family"))
            .drop("family")
        )
        position = pl.int_range(pl.len()).alias("position")
        return {t: f.with_columns(position) if "position" in f else f for t, f in frames.items()}


def regress(
    cohort: Cohort, study: Regression, progress: Callable[[int, int], None] = lambda *_: None
) -> Results:
    frames, results, done = sampling_frames(cohort, study), Results(), 0
    total = sum(len(frame.responses) for frame in frames)
    pairs = total * len(frames[0].variables.exposures)
    for frame in frames:
        scan = Scan(frame) if pairs > MOST_DESCRIBED else None
        for response, flow in frame.each_response():
            if scan:
                _scan(scan, frame, response, flow, results)
            for exposure in () if scan else _exposures(frame, response):
                try:
                    _describe(Analysis(frame, response, flow, exposure), results)
                except NoWeight as error:
                    if pairs == 1:
                        raise
                    results.add(_refused(frame, response, str(error)), response.name, exposure)
            progress(done := done + 1, total)
        results.analysed.append(frame.cohort.samples[ROW].filter(frame.is_analysed))
        if frame.unusable:
            first = next(iter(frame.unusable.values()))
            results.notices.append(f"{some(frame.unusable)} cannot be responses. {first}")
    return results


def _exposures(frame: SamplingFrame, response: Response) -> Iterator[str]:
    is_column = response.time is None
    return (e for e in frame.variables.exposures if not (is_column and e == response.name))


def _describe(analysis: Analysis, results: Results) -> None:
    pair = analysis.response.name, analysis.exposure
    results.add(((EXCLUSIONS, step) for step in analysis.flow.steps), *pair)
    results.add(analysis.results(), *pair)
    if analysis.has_enough:
        results.add(((BASELINE, row) for row in table_one(analysis)), *pair)
        results.add(((SURVIVAL, row) for row in survival_curves(analysis)), *pair)
        names = {"response_name": pl.lit(pair[0]), "exposure_name": pl.lit(pair[1])}
        results.people.append(analysed_rows(analysis).with_columns(**names))


def _scan(
    scan: Scan, frame: SamplingFrame, response: Response, flow: Flow, results: Results
) -> None:
    """An exposure that cannot be analysed gets a row that says why, and stops no other."""
    variables = frame.variables
    sets, defining = variables.adjustments(None, response.name), variables.defining(response.name)
    adjusters = list(dict.fromkeys(name for names in sets.values() for name in names))
    shared = flow.having(frame.columns(adjusters)) if frame.study.missing == "complete" else flow
    results.add(((EXCLUSIONS, step) for step in shared.steps), response.name, None)
    fitted: set[str] = set()
    for estimates in scan.estimates(response, flow):
        own = estimates.filter(~pl.col("exposure").is_in([*defining, response.name]))
        results.add_scanned(own, response.name)
        fitted.update(own["exposure"].unique())

    for exposure in (name for name in _exposures(frame, response) if name not in fitted):
        try:
            rows = _refused(frame, response, _DEFINING)
            if exposure not in defining:
                rows = Analysis(frame, response, flow, exposure, is_scanned=True).results()
            results.add(rows, response.name, exposure)
        except BiobankError as error:
            results.add(_refused(frame, response, str(error)), response.name, exposure)


def _refused(frame: SamplingFrame, response: Response, status: str) -> Rows:
    row = {"subgroup": EVERYONE, "measure": response.measure, "status": status, "n": 0}
    row |= {"adjusted_for": "", "is_design_based": frame.sampler.design is not None}
    for adjustment in frame.variables.adjustments(None, response.name):
        yield ESTIMATES, row | {"adjustment": adjustment}


def unfitted(estimates: pl.DataFrame) -> str | None:
    """A notice of the models that gave no estimate."""
    failed = estimates.filter(pl.col("status") != OK)
    if failed.is_empty():
        return None
    response, exposure, status = failed.select("response", "exposure", "status").row(0)
    return (
        f"{failed.height:,} of {estimates.height:,} rows of {ESTIMATES.name} have no estimate. The "
        f"first is of {response!r} on {exposure!r}: {status.rstrip('.')}."
    )
