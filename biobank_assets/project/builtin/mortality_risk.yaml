kind: risk
cohort: nhanes
inputs: clinical
outcomes: [all_cause, heart_disease, cancer]
horizons: [1, 3, 5, 10]
