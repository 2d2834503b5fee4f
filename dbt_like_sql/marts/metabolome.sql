-- One row is an NHANES adult and an analyte of the four built-in panels: the measurement where
-- there is one, and otherwise the imputed value. 2017-2018 and 2017-2020 hold the same people, so
-- filter on `is_in_pooled` or on `cycle`.
-- materialized: view
WITH imputed_panels AS (
    SELECT 'fatty_acids' AS panel, * FROM imputed.fatty_acids
    UNION ALL BY NAME SELECT 'carotenoids' AS panel, * FROM imputed.carotenoids
    UNION ALL BY NAME SELECT 'caffeine' AS panel, * FROM imputed.caffeine
    UNION ALL BY NAME SELECT 'one_carbon' AS panel, * FROM imputed.one_carbon
),

measured_panels AS (
    SELECT 'fatty_acids' AS panel, * FROM measured.fatty_acids
    UNION ALL BY NAME SELECT 'carotenoids' AS panel, * FROM measured.carotenoids
    UNION ALL BY NAME SELECT 'caffeine' AS panel, * FROM measured.caffeine
    UNION ALL BY NAME SELECT 'one_carbon' AS panel, * FROM measured.one_carbon
),

imputations AS (
    UNPIVOT imputed_panels
    ON COLUMNS(
        * EXCLUDE (panel, participant_id, cycle, is_in_pooled, is_out_of_fold, is_unlike_training)
    )
    INTO NAME analyte VALUE imputed_value
),

measurements AS (
    UNPIVOT measured_panels
    ON COLUMNS(* EXCLUDE (panel, participant_id, cycle, is_in_pooled))
    INTO NAME analyte VALUE measured_value
)

SELECT
    participant_id, -- The person's id, SEQN.
    cycle, -- The NHANES release.
    is_in_pooled, -- Whether the row is in the pooled set, which holds each person once.
    panel, -- The built-in study that imputes the analyte.
    analyte, -- The analyte's name, which ends in its unit.
    coalesce(measured_value, imputed_value) AS value, -- The measurement, or else the imputed value.
    CASE WHEN measured_value IS NULL THEN 'imputed' ELSE 'measured' END AS origin, -- `measured` or `imputed`: which of the two `value` is.
    imputed_value, -- The imputed value, whether or not there is a measurement.
    is_unlike_training -- True if the imputed value is an extrapolation.
FROM imputations
FULL JOIN measurements USING (participant_id, cycle, is_in_pooled, panel, analyte)
