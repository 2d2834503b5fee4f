"""The results of `risk` studies."""

import polars as pl

from biobank_assets.tables import (
    Cell,
    Column,
    common,
    count,
    declare,
    figure,
    flag,
    number,
    over,
    share,
    tally,
    text,
)

COX, LIGHTGBM, TEMPORAL = "cox", "lightgbm", "temporal"
REVERSED = "temporal_reversed"
SELECTED = "selected"
BASELINE, PUBLISHED = "baseline", "published"
TREAT_ALL = "treat_all"

_MODEL = text(
    "model",
    "`cox`, `lightgbm`, `temporal`, its control `temporal_reversed`, or `selected`: whichever the "
    "training rows chose, as for the stored model. `baseline` is a Cox model of the study's "
    "baseline, and `published` a published risk as it stands.",
)
_BASELINE = text("baseline", "The model that it is compared with.")
_HORIZON = number("horizon_years", "The years within which risk is estimated.", low=0)
_IS_ENRICHED = flag("is_enriched", "Cases were oversampled, without weights, so no risk is given.")
_WEIGHT = text(
    "weight", "The sampling weight of the fits and figures, or null for none.", nullable=True
)
_AT_A_HORIZON = (
    _HORIZON,
    common.STATUS,
    common.N,
    count("events", "People with the event by the horizon."),
    count("non_events", "People followed to the horizon without any event."),
    count("competing_events", "People with a competing event by then."),
    *common.DISCRIMINATION,
    *common.with_interval("brier", "Mean squared error of the risks, weighted for censoring."),
    figure("null_brier", "The same, giving everyone the observed risk."),
    *common.with_interval("calibration_slope", "1 is ideal; under 1, the risks are too extreme."),
    *common.with_interval(
        "observed", "The Aalen-Johansen cumulative incidence, averaged over strata."
    ),
    share("expected", "The mean predicted risk.", nullable=True),
    *common.with_interval("observed_to_expected", "1 is ideal; over 1, the risks are too low."),
    tally(
        "censoring_strata",
        "1, or if censoring follows risk, the groups of like risk that weights were estimated in.",
        nullable=True,
        low=1,
    ),
    _WEIGHT,
    _IS_ENRICHED,
)
_FEW_COMPETE = Cell("competing_events", hides=("competing_events", "non_events"))

HORIZONS = declare(
    "survival.horizons",
    "One row is a risk model at a horizon, with each person scored by a fit that did not see them.",
    common.STUDY,
    common.DISEASE,
    _MODEL,
    *_AT_A_HORIZON,
    text("score", "Of `baseline` and `published`: the columns that they read.", nullable=True),
    key=("study", "disease", "model", "horizon_years"),
    cells=(_FEW_COMPETE,),
)
RELEASES = declare(
    "risk.releases",
    "One row is the selected model at a horizon, on a release that it was fitted without.",
    common.STUDY,
    common.DISEASE,
    common.RELEASE,
    text("held_out", "All the releases that the fit did without."),
    text("model", "The model that the other releases chose.", nullable=True),
    *_AT_A_HORIZON,
    key=("study", "disease", "release", "horizon_years"),
    cells=(_FEW_COMPETE,),
)
CALIBRATION = declare(
    "risk.calibration",
    "One row is a point on a held-out calibration curve: people of similar predicted risk.",
    common.STUDY,
    common.DISEASE,
    _MODEL,
    _HORIZON,
    Column("bin", pl.Int64, "The tenth of predicted risk, from 1.", low=1, high=10),
    common.N,
    share("predicted", "Their mean predicted risk."),
    *common.with_interval("observed", "Their risk, weighted for censoring."),
    _IS_ENRICHED,
    key=("study", "disease", "model", "horizon_years", "bin"),
    cells=common.OBSERVED_CELLS,
)
COMPARISONS = declare(
    "risk.comparisons",
    "One row is a paired held-out difference between two risk models at a horizon.",
    common.STUDY,
    common.DISEASE,
    _MODEL,
    _BASELINE,
    _HORIZON,
    text(
        "metric",
        "What is compared. `event_nri` is the net share of cases who move to a higher category of "
        "risk.reclassification, `non_event_nri` that of the others who move down, and `nri` their "
        "sum.",
        allowed=("auroc", "brier", "net_benefit", "event_nri", "non_event_nri", "nri"),
    ),
    share("threshold", "Of `net_benefit`: the risk from which people are treated.", nullable=True),
    figure("delta", "The model's figure less the baseline's."),
    common.CI_LOW,
    common.CI_HIGH,
    key=("study", "disease", "model", "baseline", "horizon_years", "metric", "threshold"),
    rests_on=HORIZONS.name,
)
DECISION = (
    share("threshold", "The risk from which people are treated."),
    count("treated_n", "People who are treated."),
    count("treated_events", "Those of them seen to have the event by the horizon.", of="treated_n"),
    flag(
        "is_spaced",
        "Whether enough people lie between this point and the other such, for it to be shared. "
        "The study's `thresholds` come first.",
    ),
    share("treated", "Their share of the population."),
    figure(
        "net_benefit",
        "Cases treated per person, less the others treated times the threshold's odds. Null if "
        "none of the treated is followed to the horizon.",
    ),
    common.CI_LOW,
    common.CI_HIGH,
)


def decision_cells(*curves: str) -> tuple[Cell, ...]:
    """`curves` are the key columns within which the same people are treated or not."""
    return (
        Cell("CASE WHEN NOT is_spaced THEN 1 END"),
        Cell(f"max(treated_n) {over(*curves)} - treated_n"),
        *(
            Cell(f"CASE WHEN is_spaced THEN {size} END", along="threshold")
            for size in ("treated_n", "treated_events")
        ),
    )


NET_BENEFIT = declare(
    "risk.net_benefit",
    "One row is a point on a held-out decision curve: treating those at or above a risk.",
    common.STUDY,
    common.DISEASE,
    text("model", "A model of survival.horizons, or `treat_all`. Treating nobody has 0."),
    _HORIZON,
    *DECISION,
    key=("study", "disease", "model", "horizon_years", "threshold"),
    cells=decision_cells("study", "disease", "horizon_years"),
)
RECLASSIFICATION = declare(
    "risk.reclassification",
    "One row is the people whom a baseline puts in one category of risk, and a model in one.",
    common.STUDY,
    common.DISEASE,
    _MODEL,
    _BASELINE,
    _HORIZON,
    share("baseline_category", "The threshold at which the baseline's category starts."),
    share("model_category", "That of the model's."),
    common.N,
    common.EVENTS,
    share("observed", "Their risk, weighted for censoring.", nullable=True),
    key=(
        *("study", "disease", "model", "baseline", "horizon_years"),
        *("baseline_category", "model_category"),
    ),
    cells=tuple(
        Cell(size, across=("baseline_category", "model_category")) for size in ("n", "events")
    ),
)
SELECTION = declare(
    "risk.selection",
    "One row is a candidate for the stored model, judged on validation rows within its training.",
    common.STUDY,
    common.DISEASE,
    _MODEL,
    number(
        "miscalibration",
        "How far the intervals of the slope and the observed-to-expected ratio fall from "
        "0.9-1.1, summed over horizons. The least wins.",
        low=0,
    ),
    figure("brier", "Mean Brier score, which breaks ties."),
    flag("is_eligible", "False if it did not beat its time-reversed control."),
    flag("is_selected", "Whether it is the stored model."),
    key=("study", "disease", "model"),
    cells=(),
)
INCIDENCE = declare(
    "risk.incidence",
    "One row is a point on an outcome's Aalen-Johansen curve, from each person's first visit.",
    common.STUDY,
    common.DISEASE,
    number("years", "Time since the visit.", low=0),
    count("at_risk", "People followed at least that long."),
    count("events", "People who have had the outcome by then.", nullable=True),
    count("competing_events", "People who have had a competing event by then.", nullable=True),
    number("incidence", "Cumulative incidence of the outcome.", low=0),
    number("competing_incidence", "That of the competing events.", low=0),
    _IS_ENRICHED,
    key=("study", "disease", "years"),
    cells=(
        Cell("at_risk"),
        Cell("at_risk", hides=("at_risk",), along="years"),
        Cell("events", hides=("events", "incidence"), along="years"),
        Cell("competing_events", hides=("competing_events", "competing_incidence"), along="years"),
    ),
)
IMPORTANCES = declare(
    "risk.importances",
    "One row is an input's importance to the stored model of an outcome.",
    common.STUDY,
    common.DISEASE,
    text("input", "The input's column name."),
    number("importance", "Mean absolute contribution to the log hazard.", low=0),
    tally("rank", "1 for the most important.", low=1),
    key=("study", "disease", "input"),
    cells=(),
)
PREDICTIONS = declare(
    "risk.predictions",
    "One row is a sample's risk at a horizon, from the selected model fitted without the person.",
    common.STUDY,
    common.DISEASE,
    text("sample_id", "The sample's id in its cohort."),
    common.PERSON_ID,
    common.RELEASE,
    count("fold", "The cross-fitting fold that held the person out."),
    _HORIZON,
    share("risk", "The chance of the event by then."),
    _IS_ENRICHED,
    is_person_level=True,
)

BY_DISEASE = (
    HORIZONS,
    RELEASES,
    CALIBRATION,
    COMPARISONS,
    NET_BENEFIT,
    RECLASSIFICATION,
    SELECTION,
    INCIDENCE,
    IMPORTANCES,
    PREDICTIONS,
)
"""The tables that the study of one outcome fills."""
