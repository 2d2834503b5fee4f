# An exposure in a survival study: Cox models by quartile, in survival.hazard_ratios.
cohorts:
  nhanes:
    kind: nhanes
    variables:
      arm_cm: {file: BMX, variable: BMXARMC, unit: cm}
studies:
  arm:
    kind: survival
    cohort: nhanes
    where: is_pregnant IS NOT TRUE
    outcomes: all_cause
    exposures: arm_cm
    adjustments:
      basic: [age, sex, bmi]
      full: [age, sex, bmi, ethnicity, smoking_status]
