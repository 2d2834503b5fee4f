kind: profile
cohort: nhanes
inputs: clinical
outcomes: [all_cause, heart_disease, cancer, diabetes]
