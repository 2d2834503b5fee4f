-- One row is an analyte of a transfer and a disease, with the hazard ratios for one SD: corrected,
-- imputed, shuffled and measured. The corrected ratio is the measured analyte's, sharpened by
-- everyone's imputed values. An imputed ratio describes the inputs that the analyte was imputed
-- from, and never supports a finding alone.
-- key: study, disease, analyte
WITH fitted AS (
    SELECT * FROM survival.associations WHERE status = 'ok'
),

pairs AS (
    SELECT DISTINCT study, disease, analyte, method, scale, is_simulated, is_stale
    FROM fitted
    WHERE origin IN ('corrected', 'imputed')
)

SELECT
    pairs.study, -- The study's name in biobank.yaml.
    pairs.disease, -- The outcome's name.
    pairs.analyte, -- The analyte's column name.
    pairs.method, -- The transfer method.
    pairs.scale, -- `log` if the SD is that of the analyte's logarithm, and otherwise `linear`.
    CASE
        WHEN measured.hazard_ratio IS NULL OR imputed.hazard_ratio IS NULL THEN NULL
        ELSE imputed.ci_low > measured.ci_high OR imputed.ci_high < measured.ci_low
            OR (
                least(imputed.q_value, measured.q_value) < 0.05
                AND (imputed.hazard_ratio > 1) != (measured.hazard_ratio > 1)
            )
    END AS has_disagreement, -- True if the imputed and measured intervals do not overlap, or if either has q < 0.05 and they point opposite ways. Null unless there are both.
    shuffled.q_value < 0.05 AS is_shuffled_significant, -- True if values learnt from mismatched pairs are "significant" too.
    corrected.hazard_ratio AS corrected_ratio, -- The hazard ratio of the measured analyte, with the precision that the imputed values add.
    corrected.ci_low AS corrected_ci_low, -- Lower limit of its 95% interval.
    corrected.ci_high AS corrected_ci_high, -- Upper limit of its 95% interval.
    corrected.q_value AS corrected_q_value, -- Its q-value.
    corrected.status AS corrected_status, -- `ok`, or why there is no corrected ratio.
    corrected.effective_n, -- How many assays would give that precision.
    corrected.measured_n, -- How many people were measured for it.
    imputed.hazard_ratio AS imputed_ratio, -- The hazard ratio of the imputed values.
    imputed.ci_low AS imputed_ci_low, -- Lower limit of its 95% interval.
    imputed.ci_high AS imputed_ci_high, -- Upper limit of its 95% interval.
    imputed.q_value AS imputed_q_value, -- Its q-value.
    shuffled.hazard_ratio AS shuffled_ratio, -- The hazard ratio of values learnt from mismatched pairs.
    shuffled.q_value AS shuffled_q_value, -- Its q-value.
    measured.hazard_ratio AS measured_ratio, -- The hazard ratio of the measurements, in the people who have them.
    measured.ci_low AS measured_ci_low, -- Lower limit of its 95% interval.
    measured.ci_high AS measured_ci_high, -- Upper limit of its 95% interval.
    measured.q_value AS measured_q_value, -- Its q-value.
    measured.events AS measured_events, -- Events among the people with measurements.
    pairs.is_simulated, -- Whether the study used simulated data.
    pairs.is_stale -- True if the row comes from earlier inputs, because its update failed.
FROM pairs
LEFT JOIN (SELECT * FROM survival.associations WHERE origin = 'corrected') AS corrected USING (study, disease, analyte)
LEFT JOIN (SELECT * FROM fitted WHERE origin = 'imputed') AS imputed USING (study, disease, analyte)
LEFT JOIN (SELECT * FROM fitted WHERE origin = 'shuffled') AS shuffled USING (study, disease, analyte)
LEFT JOIN (SELECT * FROM fitted WHERE origin = 'measured') AS measured USING (study, disease, analyte)
ORDER BY pairs.study, pairs.disease, pairs.analyte
