# The project of a folder that has no biobank.yaml.
cohorts:
  nhanes: {kind: nhanes}

studies:
  caffeine:
    # Caffeine and its metabolites in urine, from routine tests.
    kind: transfer
    source: nhanes
    target: nhanes
    inputs: clinical
    panel: caffeine
    scale: log
    train_releases: [2009-2010, 2011-2012]
    test_releases: [2013-2014]
    outcomes: [all_cause, heart_disease, cancer]

  carotenoids:
    # Serum carotenoids and vitamins A and E, from routine tests.
    kind: transfer
    source: nhanes
    target: nhanes
    inputs: clinical
    panel: carotenoids
    scale: log
    train_releases: [2005-2006]
    test_releases: [2003-2004, 2017-2018]
    outcomes: [all_cause, heart_disease, cancer]

  fatty_acids:
    # Fatty acids from routine tests. They were measured in serum, but in 2003-2004 in plasma.
    kind: transfer
    source: nhanes
    target: nhanes
    inputs: clinical
    panel: fatty_acids
    scale: log
    train_releases: [2011-2012]
    test_releases: [2013-2014, 2003-2004]
    checks:
      leave_out: [waist_cm, height_cm, systolic_bp_mmhg, hdl_cholesterol_mg_dl, uric_acid_mg_dl]
      unseen: [total_fat_pct, trunk_fat_g, total_lean_g, bone_density_g_cm2]
    learning_curves: true

  metabolic_profile:
    kind: profile
    cohort: nhanes
    inputs: clinical
    outcomes: [all_cause, heart_disease, cancer, diabetes]

  mortality_risk:
    kind: risk
    cohort: nhanes
    inputs: clinical
    outcomes: [all_cause, heart_disease, cancer]
    horizons: [1, 3, 5, 10]

  one_carbon:
    # Folates, methylmalonic acid and homocysteine, from routine tests. No release measured them all,
    # so homocysteine is learnt in 2003-2004 and the folates in 2011-2012.
    kind: transfer
    source: nhanes
    target: nhanes
    inputs: clinical
    panel: one_carbon
    scale: log
    train_releases: [2003-2004, 2011-2012]
    test_releases: [2005-2006, 2013-2014]
    outcomes: [all_cause, heart_disease, cancer]

  proteins:
    # Cardiac and kidney proteins from routine tests: learnt in 1999-2004, and carried into 2005-2018.
    kind: transfer
    source: nhanes
    target: nhanes
    inputs: clinical
    panel: proteins
    scale: log
    methods: [mlp, clip, cca]
    train_releases: [1999-2000, 2001-2002, 2003-2004]
    releases: [2005-2006, 2007-2008, 2009-2010, 2011-2012, 2013-2014, 2015-2016, 2017-2018]
