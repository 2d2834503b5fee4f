-- One row is a published finding from the project's evidence table, beside each of this project's
-- hazard ratios for the same marker and disease. Names match in any case and punctuation, but a
-- marker's + and % count.
SELECT
    published.marker,
    published.disease,
    published.study_design,
    published.lead_time_years,
    published.finding,
    published.citation,
    ours.study, -- The study that has a hazard ratio for them; null if none has.
    ours.analyte,
    ours.origin,
    ours.method,
    ours.scale,
    ours.hazard_ratio,
    ours.ci_low,
    ours.ci_high,
    ours.q_value,
    ours.is_simulated,
    ours.is_stale
FROM evidence.markers AS published
LEFT JOIN survival.associations AS ours
    ON regexp_replace(lower(ours.analyte), '[^\pL\pN+%]', '', 'g')
        = regexp_replace(lower(published.marker), '[^\pL\pN+%]', '', 'g')
    AND regexp_replace(lower(ours.disease), '[^\pL\pN]', '', 'g')
        = regexp_replace(lower(published.disease), '[^\pL\pN]', '', 'g')
    AND ours.status = 'ok'
    AND ours.origin <> 'shuffled'
ORDER BY ALL
