-- One row is a lead to follow: a disease, an analyte, and one of that analyte's five most enriched
-- traits (q < 0.05), with the genes that join them. The analytes are those whose corrected hazard
-- ratio has q < 0.05. A disease without any corrected ratio has those that its model leans on most.
-- Diseases whose prediction improves come first.
-- key: study, disease, method, analyte, evidence, term
WITH corrected AS (
    SELECT * FROM survival.associations WHERE origin = 'corrected' AND status = 'ok'
),

leads AS (
    SELECT
        study, disease, method, analyte, 'corrected ratio' AS chosen_by, hazard_ratio,
        row_number() OVER (
            PARTITION BY study, disease ORDER BY p_value, abs(ln(hazard_ratio)) DESC, analyte
        ) AS rank,
        is_simulated, is_stale
    FROM corrected
    WHERE q_value < 0.05
    UNION ALL
    SELECT study, disease, method, analyte, 'influence', NULL, rank, is_simulated, is_stale
    FROM explaining.influence
    ANTI JOIN corrected USING (study, disease)
    WHERE is_influential
),

chains AS (
    SELECT
        study, analyte, evidence, term, trait, trait_rank, enrichment,
        string_agg(gene, ', ' ORDER BY rank) AS genes,
        max(neg_log10_p) AS neg_log10_p,
        bool_and(is_group) AS is_group,
        bool_or(is_stale) AS is_stale
    FROM genetics.phewas
    WHERE trait_rank <= 5
    GROUP BY ALL
)

SELECT
    leads.study, -- The study's name in biobank.yaml.
    leads.disease, -- The outcome's name.
    leads.method, -- The transfer method.
    verdicts.verdict, -- Whether the imputed panel helps. Unless it `improves`, analytes chosen by `influence` may be noise.
    leads.analyte, -- The analyte's column name.
    leads.chosen_by, -- `corrected ratio`, or `influence`, which is no evidence that the analyte itself matters.
    leads.hazard_ratio AS corrected_ratio, -- Its corrected hazard ratio per SD.
    leads.rank AS analyte_rank, -- Its place by p-value, or else by the size of its coefficient, from 1.
    chains.evidence, -- Where the analyte's variants come from.
    chains.genes, -- The analyte's genes at which the Catalog reports the trait, strongest first.
    chains.trait, -- The trait's label in the GWAS Catalog.
    chains.trait_rank, -- The trait's place among the analyte's, from 1.
    chains.enrichment, -- The analyte's loci that carry the trait, over those expected.
    traits.q_value, -- The enrichment's q-value, over all the Catalog's traits.
    chains.neg_log10_p, -- -log10 of the trait's smallest p-value at those genes.
    chains.is_group, -- True if the variants are known only for a wider group of analytes.
    chains.term, -- The trait's ontology id.
    leads.is_simulated, -- Whether the study used simulated data.
    leads.is_stale OR chains.is_stale AS is_stale -- True if the row comes from earlier inputs, because its update failed.
FROM leads
JOIN chains USING (study, analyte)
JOIN genetics.traits AS traits USING (study, analyte, evidence, term)
LEFT JOIN marts.verdicts AS verdicts USING (study, disease, method)
WHERE traits.q_value < 0.05
ORDER BY
    leads.study, verdicts.verdict = 'improves' DESC, verdicts.gain DESC, leads.disease,
    leads.method, leads.rank, chains.evidence, chains.trait_rank
