# Odds of severe obesity by release (Flegal et al., JAMA 2016, Table 5).
cohorts:
  nhanes: {kind: nhanes}
studies:
  severe:
    kind: regression
    cohort: nhanes
    releases: 2005-2014
    where: is_pregnant IS NOT TRUE
    terms:
      is_severe: bmi_kg_m2 >= 40
      age_group: CASE WHEN age_years < 40 THEN '20-39' WHEN age_years < 60 THEN '40-59' ELSE '60+' END
    responses: is_severe
    exposures: cycle
    covariates: [sex, age_group]
    reference_levels: {cycle: 2005-2006}
