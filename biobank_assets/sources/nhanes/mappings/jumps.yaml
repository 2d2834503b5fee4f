# The sharp changes between releases that remain after harmonising. None is a change of unit or
# name. `in` names the later release of each comparison.

- columns: [bilirubin_mg_dl, ldh_u_l]
  in: [2001-2002]
  why: The biochemistry profile left the Hitachi analyser of 1999-2000. No equation is applied.
- columns: [globulin_g_dl]
  in: [2017-2018]
  why: >-
    CDC subtracts albumin from total protein, and the Roche analyser reads albumin lower. Albumin is
    bridged; globulin is as published.
- columns: [red_cell_distribution_width_pct]
  in: [2013-2014]
  why: The Coulter DxH 800 became the blood counter. No equation is applied.
- columns: [is_pregnant]
  in: [2007-2008]
  why: Pregnant women were oversampled until 2006, and since then it is published only for ages 20-44.
- columns: [drinking_days_per_year]
  in: [2009-2010]
  why: >-
    The questions are the same. About half of adults drink on six days a year or fewer, so the
    median leaps when that share crosses one half.
- columns: [palmitelaidic_acid_umol_l, elaidic_acid_umol_l, trans_vaccenic_acid_umol_l, linolelaidic_acid_umol_l]
  in: [2009-2010]
  why: The unit is the same. Trans fats were taken out of much food in the decade between.
- columns: [caffeine_umol_l]
  in: [2009-2010]
  why: >-
    The unit is the same. The median of 2009-2010 is the highest of any release even before its
    bridge, which adds 5%. The earlier values come from stored urine.
- columns: [capric_acid_umol_l]
  in: [2013-2014]
  why: 52% of adults are below detection in 2011-2012, so that median is the fill; then 42% are.
- columns: [formyltetrahydrofolate_nmol_l, methenyltetrahydrofolate_nmol_l]
  in: [2013-2014, 2015-2016]
  why: About nine in ten are below detection, so the median is the fill, which fell with the limit.
- columns: [methyltetrahydrofolate_nmol_l, folic_acid_nmol_l]
  in: [2011-2012]
  why: Measured in a third of participants in 2007-2008, and then in all.
- columns: &folates
    - methyltetrahydrofolate_nmol_l
    - folic_acid_nmol_l
    - formyltetrahydrofolate_nmol_l
    - tetrahydrofolate_nmol_l
    - methenyltetrahydrofolate_nmol_l
    - mefox_nmol_l
    - total_folate_nmol_l
  in: [2017-2018]
  why: Measured in a subsample, which has its own weight.
- columns: *folates
  in: [2021-2023]
  why: Measured in everyone again, after the subsample of 2017-2020.
- columns: [retinyl_palmitate_ug_dl, retinyl_stearate_ug_dl]
  in: [2001-2002, 2003-2004, 2005-2006, 2017-2018]
  why: >-
    Levels lie near the limit of detection, which differs up to tenfold between releases, and only
    2017-2018 flags it. Do not compare releases.
- columns: [anti_mullerian_hormone_ng_ml]
  in: [2017-2020]
  why: Measured in both sexes in 2017-2018, and then in women alone.
- columns: [anti_mullerian_hormone_ng_ml]
  in: [2021-2023]
  why: Measured in men again, whose levels are far above those of most adult women.
