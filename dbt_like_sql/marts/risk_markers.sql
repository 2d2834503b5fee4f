-- One row is a measured analyte that goes with some predicted risk at q < 0.05, with how often it
-- does and its best annotation. The most frequent come first.
-- key: study, analyte
WITH significant AS (
    SELECT
        study, analyte,
        count(*) AS pairs,
        count(DISTINCT disease) AS diseases,
        first(disease ORDER BY abs(partial_r) DESC, disease, visit) AS disease,
        first(partial_r ORDER BY abs(partial_r) DESC, disease, visit) AS partial_r,
        bool_or(is_simulated) AS is_simulated,
        bool_or(is_stale) AS is_stale
    FROM explaining.correlations
    WHERE q_value < 0.05
    GROUP BY study, analyte
)

SELECT
    significant.study, -- The study's name in biobank.yaml.
    significant.analyte, -- The analyte's column name.
    significant.pairs AS significant_pairs, -- Pairs of a disease and a visit with q < 0.05.
    significant.diseases, -- Diseases among those pairs.
    significant.disease AS strongest_disease, -- The disease of the largest partial correlation.
    significant.partial_r, -- That correlation.
    best.name AS candidate, -- The first candidate by m/z and cross section, if the analyte was annotated.
    significant.is_simulated, -- Whether the study used simulated data.
    significant.is_stale OR coalesce(best.is_stale, false) AS is_stale -- True if the row comes from earlier inputs, because its update failed.
FROM significant
LEFT JOIN (SELECT * FROM explaining.annotations WHERE rank = 1) AS best USING (study, analyte)
ORDER BY significant.study, significant.pairs DESC, abs(significant.partial_r) DESC, significant.analyte
