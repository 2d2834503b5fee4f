-- One row is a lead to follow: a disease, one of the analytes that its model leans on most, and one
-- of that analyte's five most enriched traits, with the genes that join them. The enrichment has
-- q < 0.05, and other analytes do not cancel the coefficient. Diseases whose prediction improves
-- come first.
-- key: study, disease, method, analyte, evidence, term
WITH chains AS (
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
    influence.study, -- The study's name in biobank.yaml.
    influence.disease, -- The outcome's name.
    influence.method, -- The transfer method.
    verdicts.verdict, -- Whether the imputed panel helps. Unless it `improves`, the influential analytes may be noise.
    influence.analyte, -- An influential analyte.
    influence.rank AS analyte_rank, -- Its place by the size of its coefficient, from 1.
    chains.evidence, -- Where the analyte's variants come from.
    chains.genes, -- The analyte's genes at which the Catalog reports the trait, strongest first.
    chains.trait, -- The trait's label in the GWAS Catalog.
    chains.trait_rank, -- The trait's place among the analyte's, from 1.
    chains.enrichment, -- The analyte's loci that carry the trait, over those expected.
    traits.q_value, -- The enrichment's q-value, over all the Catalog's traits.
    chains.neg_log10_p, -- -log10 of the trait's smallest p-value at those genes.
    chains.is_group, -- True if the variants are known only for a wider group of analytes.
    chains.term, -- The trait's ontology id.
    influence.is_simulated, -- Whether the study used simulated data.
    influence.is_stale OR chains.is_stale AS is_stale -- True if the row comes from earlier inputs, because its update failed.
FROM explaining.influence AS influence
JOIN chains USING (study, analyte)
JOIN genetics.traits AS traits USING (study, analyte, evidence, term)
LEFT JOIN marts.verdicts AS verdicts USING (study, disease, method)
WHERE influence.is_influential AND traits.q_value < 0.05
ORDER BY
    influence.study, verdicts.verdict = 'improves' DESC, verdicts.gain DESC, influence.disease,
    influence.method, influence.rank, chains.evidence, chains.trait_rank
