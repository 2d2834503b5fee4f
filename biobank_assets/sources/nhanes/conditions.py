"""The built-in conditions, as NCHS defines them in its Data Briefs."""

from biobank_assets.sources.nhanes.estimate_settings import Condition

_NOT_PREGNANT = "is_pregnant IS NOT TRUE"

CONDITIONS = {
    # Data Brief 360. BMI is already rounded to one decimal.
    "obesity": Condition(when="bmi_kg_m2 >= 30", where=_NOT_PREGNANT),
    "severe_obesity": Condition(when="bmi_kg_m2 >= 40", where=_NOT_PREGNANT),
    # Data Brief 364: everyone with a reading.
    "hypertension": Condition(
        when="(systolic_bp_mmhg >= 130 OR diastolic_bp_mmhg >= 80 OR is_taking_bp_medication)"
        " IS TRUE",
        where=f"{_NOT_PREGNANT} AND COALESCE(systolic_bp_mmhg, diastolic_bp_mmhg) IS NOT NULL",
        min_age=18,
    ),
    # Data Brief 319: everyone in the fasting sample, diagnosed or not.
    "diabetes": Condition(
        when="(has_diagnosed_diabetes OR fasting_glucose_mg_dl >= 126 OR hba1c_pct >= 6.5) IS TRUE",
        where=_NOT_PREGNANT,
    ),
    # Data Brief 363, which includes pregnant women.
    "high_cholesterol": Condition(when="total_cholesterol_mg_dl >= 240"),
    "low_hdl": Condition(when="hdl_cholesterol_mg_dl < 40"),
}
