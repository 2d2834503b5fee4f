# Diastolic pressure (the nhanesA vignette on weights). The term omits the capped-age indicator.
cohorts:
  nhanes: {kind: nhanes, variables: {diastolic: {file: BPX, variable: BPXDI1}}}
studies:
  diastolic:
    kind: regression
    cohort: nhanes
    releases: 2017-2018
    where: age_years >= 40
    terms: {years: age_years}
    responses: diastolic
    exposures: [years, ethnicity]
    adjustments: {adjusted: [years, ethnicity]}
    reference_levels: {ethnicity: mexican_american}
