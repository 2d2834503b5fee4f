# Do routine tests add to PhenoAge (Levine et al., Aging 2018;10:573)? The score comes from age and
# nine blood tests, by way of a ten-year risk of ageing-related death. The factors in `xb` turn
# NHANES's units into the paper's.
cohorts:
  nhanes: {kind: nhanes}
studies:
  beyond_phenoage:
    kind: risk
    cohort: nhanes
    releases: [2005-2006, 2007-2008]
    inputs: [clinical, crp_mg_l]
    outcomes: all_cause
    horizons: [10]
    terms:
      xb: >-
        -19.9067 - 0.0336 * (10 * albumin_g_dl) + 0.0095 * (88.4 * creatinine_mg_dl)
        + 0.1953 * (serum_glucose_mg_dl / 18.016) + 0.0954 * ln(crp_mg_l / 10)
        - 0.0120 * lymphocytes_pct + 0.0268 * mean_cell_volume_fl
        + 0.3306 * red_cell_distribution_width_pct + 0.00188 * alp_u_l
        + 0.0554 * white_cells_1000_ul + 0.0804 * age_years
      hazard: exp(xb) * (exp(120 * 0.0076927) - 1) / 0.0076927
      phenoage: 141.50225 + ln(0.00553 * hazard) / 0.090165
      phenoage_risk: 1 - exp(-hazard)
    baseline: phenoage
    published: {all_cause: {10: phenoage_risk}}
    thresholds: [0.1, 0.2]
