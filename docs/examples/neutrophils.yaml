# Neutrophil-to-lymphocyte ratio and death (after Song et al., Scientific Reports 2021).
cohorts:
  nhanes: {kind: nhanes}
studies:
  trend:
    kind: regression
    cohort: nhanes
    releases: 1999-2014
    where: age_years > 30
    terms: {nlr: neutrophils_1000_ul / lymphocytes_1000_ul}
    responses: all_cause
    exposures: nlr
    covariates: [age, sex, ethnicity, education, smoking_status, bmi]
    quantiles: 4
    intervals: normal
