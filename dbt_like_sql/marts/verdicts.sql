-- One row is a study, disease and method: whether the imputed panel improves the prediction of
-- that disease, in plain words, with the figures behind it.
-- key: study, disease, method
-- headline: verdict
WITH differences AS (
    SELECT * FROM survival.comparisons WHERE metric = 'c_index'
),

gains AS (
    SELECT * FROM differences WHERE arm = 'inputs_imputed' AND population = 'all'
),

-- Beating four baselines is as significant as the weakest of the four wins. The control with
-- interactions is fitted only where the panel beat the inputs.
joint AS (
    SELECT
        study, disease, method,
        max(delta) FILTER (baseline = 'inputs_splines') AS gain_over_splines,
        max(delta) FILTER (baseline = 'inputs_shuffled') AS gain_over_shuffled,
        max(delta) FILTER (baseline = 'inputs_interactions') AS gain_over_interactions,
        min(delta) FILTER (baseline <> 'inputs') AS gain_over_controls,
        CASE WHEN count(p_value) = 4 AND min(delta) > 0 THEN max(p_value) ELSE 1 END AS p_value
    FROM gains
    GROUP BY study, disease, method
),

-- Benjamini-Hochberg, across a study's diseases and methods.
scaled AS (
    SELECT
        *,
        p_value * count(*) OVER (PARTITION BY study)
        / count(*) OVER (PARTITION BY study ORDER BY p_value) AS scaled_p_value
    FROM joint
),

adjusted AS (
    SELECT
        *,
        least(1, min(scaled_p_value) OVER (PARTITION BY study ORDER BY p_value DESC)) AS q_value
    FROM scaled
),

assayed AS (
    SELECT
        imputed.study, imputed.disease, imputed.method,
        measured.delta AS gain,
        CASE
            WHEN measured.delta > 0 AND measured.q_value < 0.05 THEN imputed.delta / measured.delta
        END AS share
    FROM differences AS imputed
    JOIN differences AS measured USING (study, disease, population, baseline)
    WHERE imputed.arm = 'inputs_imputed' AND measured.arm = 'inputs_measured'
)

SELECT
    model.study, -- The study's name in biobank.yaml.
    model.disease, -- The outcome's name.
    model.method, -- The transfer method.
    CASE
        WHEN model.status LIKE 'too few%' THEN 'too few events'
        WHEN adjusted.q_value < 0.05 THEN 'improves'
        WHEN gain.q_value < 0.05 AND gain.delta > 0 THEN if(
            adjusted.gain_over_controls <= gain.delta / 2,
            'explained by non-linearity',
            'inconclusive'
        )
        WHEN gain.q_value < 0.05 AND gain.delta < 0 THEN 'worse'
        WHEN gain.ci_high < 0.005 THEN 'no gain'
        ELSE 'inconclusive'
    END AS verdict, -- `improves` beats the inputs and all three controls; `explained by non-linearity` beats the inputs, but a control gains at least half as much; `worse`; `no gain` rules out a gain of 0.005; `inconclusive`; `too few events`.
    model.status, -- `ok`, or why the model with the imputed panel could not be fitted.
    model.n, -- People analysed.
    model.events, -- Events among them.
    model.c_index - gain.delta AS c_index_inputs, -- Held-out Harrell's C of the inputs and covariates.
    model.c_index AS c_index_imputed, -- The same, with the imputed panel added.
    gain.delta AS gain, -- The difference between those two.
    gain.ci_low, -- Lower limit of the gain's 95% interval.
    gain.ci_high, -- Upper limit of the gain's 95% interval.
    gain.q_value, -- The gain's q-value, across the study's diseases and methods.
    adjusted.gain_over_splines, -- The gain in C over splines of the inputs.
    adjusted.gain_over_interactions, -- The gain in C over splines and interactions of the inputs. Null unless the panel beat the inputs at p < 0.05.
    adjusted.gain_over_shuffled, -- The gain in C over the same method, trained on mismatched pairs.
    adjusted.q_value AS q_value_controls, -- The q-value of the weakest of the four gains.
    assayed.gain AS measured_gain, -- The gain in C from the measured panel, in the people who have it.
    assayed.share AS share_recovered, -- In those people, the imputed panel's gain over the measured one's. Null unless that has q < 0.05.
    model.is_simulated, -- Whether the study used simulated data.
    model.is_stale OR coalesce(gain.is_stale, false) AS is_stale -- True if the row comes from earlier inputs, because its update failed.
FROM survival.metrics AS model
LEFT JOIN (SELECT * FROM gains WHERE baseline = 'inputs') AS gain USING (study, disease, method)
LEFT JOIN adjusted USING (study, disease, method)
LEFT JOIN assayed USING (study, disease, method)
WHERE model.arm = 'inputs_imputed' AND model.population = 'all' AND model.method IS NOT NULL
ORDER BY model.study, model.disease, model.method
