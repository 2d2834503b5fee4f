# In a bridge, x is the value so far, and `in` holds the releases of the method that `apply` converts
# from. `back` converts to that method. Without `back`, it is a correction, and always applies.
# The tables hold a column on the scale of its `scale` release, or else of the newest.

- files: {1999-2000: LAB10, 2001-2004: L10, 2005-: GHB}
  modality: clinical
  columns:
    hba1c_pct:
      about: Glycated haemoglobin
      why: Unadjusted, because CDC withdrew its equation for 2005-2006.
      from: LBXGH
      plausible: [2, 20]

- files: {1999-2000: LAB13, 2001-2004: L13, 2005-: TCHOL}
  modality: clinical
  columns:
    total_cholesterol_mg_dl:
      about: Total cholesterol
      why: The reference method, which CDC prefers to the biochemistry profile's LBXSCH.
      from: LBXTC
      plausible: [50, 850]

- files: {1999-2000: LAB13, 2001-2004: L13, 2005-: HDL}
  modality: clinical
  columns:
    hdl_cholesterol_mg_dl:
      about: HDL cholesterol
      why: The files already hold CDC's corrections.
      from: {1999-2002: LBDHDL, 2003-2004: LBXHDD, 2005-: LBDHDD}
      plausible: [5, 230]

- files: {1999-2000: LAB18, 2001-2004: L40, 2005-: BIOPRO}
  modality: clinical
  scale: 2015-2016
  columns:
    albumin_g_dl:
      about: Serum albumin
      from: LBXSAL
      plausible: [1, 6.5]
      bridges:
        - &roche
          in: 1999-2016
          apply: 0.9581 * x - 0.0108
          back: 1.044 * x + 0.01128
          why: CDC's equations between the Beckman analyser and the Roche one of 2017 onward.
    alt_u_l:
      about: Alanine aminotransferase
      from: LBXSATSI
      below_detection: {2017-: LBDSATLC = 1}
      plausible: [1, 2500]
      bridges: [{<<: *roche, apply: 0.9869 * x - 2.653, back: 1.013 * x + 2.688, least: 2.1}]
    ast_u_l:
      about: Aspartate aminotransferase
      from: LBXSASSI
      plausible: [3, 2000]
      bridges: [{<<: *roche, apply: 0.9822 * x - 3.695, back: 1.018 * x + 3.762, least: 2.1}]
    alp_u_l:
      about: Alkaline phosphatase
      from: {1999-: LBXSAPSI, 2001-2002: LBDSAPSI}
      plausible: [5, 1500]
      bridges:
        - <<: *roche
          apply: POW(10, 0.9986 * LOG10(x) + 0.04288)
          back: POW(10, 1.001 * LOG10(x) - 0.04294)
        - in: 1999-2020
          apply: (x - 0.6098) / 0.9041
          back: 0.6098 + 0.9041 * x
          why: &reported >-
            CDC's equation from 2021-2023 back to 2017-2020, and its inverse. It is taken from
            others' reports, and has not been checked against the codebook.
    ggt_u_l:
      about: Gamma-glutamyl transferase
      from: LBXSGTSI
      below_detection: {2017-: LBDSGTLC = 1}
      plausible: [1, 2500]
      bridges: [{<<: *roche, apply: 1.243 * x - 2.938, back: 0.8042 * x + 2.363, least: 2.1}]
    ldh_u_l:
      about: Lactate dehydrogenase
      from: {1999-: LBXSLDSI, 2001-2002: LBDSLDSI}
      plausible: [20, 1600]
      bridges: [{<<: *roche, apply: 1.167 * x - 2.407, back: 0.8568 * x + 2.062}]
    bilirubin_mg_dl:
      about: Total bilirubin
      from: {1999-: LBXSTB, 2001-2002: LBDSTB}
      below_detection: {2017-: LBDSTBLC = 1}
      plausible: [0, 14]
    total_protein_g_dl: {about: Total serum protein, from: LBXSTP, plausible: [3, 12]}
    creatinine_mg_dl:
      about: Serum creatinine, standardised
      from: {1999-: LBXSCR, 2001-2002: LBDSCR}
      plausible: [0.1, 19]
      bridges:
        - {in: 1999-2000, apply: 1.013 * x + 0.147, why: &standard "CDC's calibration to the reference method."}
        - {in: 2005-2006, apply: 0.978 * x - 0.016, why: *standard}
        - {<<: *roche, apply: 0.9515 * x + 0.06608, back: 1.051 * x - 0.06945}
    urea_nitrogen_mg_dl:
      about: Blood urea nitrogen
      from: LBXSBU
      plausible: [1, 130]
      bridges: [{<<: *roche, apply: 0.9992 * x - 0.4484, back: 1.001 * x + 0.4488}]
    uric_acid_mg_dl:
      about: Uric acid
      from: LBXSUA
      plausible: [0.3, 19]
      bridges: [{<<: *roche, apply: 1.073 * x - 0.2495, back: 0.9323 * x + 0.2326}]
    calcium_mg_dl: {about: Total calcium, from: LBXSCA, plausible: [6, 15]}
    phosphorus_mg_dl: {about: Phosphorus, from: {1999-: LBXSPH, 2001-2002: LBDSPH}, plausible: [1, 11]}
    iron_ug_dl:
      about: Serum iron
      from: LBXSIR
      plausible: [2, 600]
      bridges: [{<<: *roche, apply: 1.023 * x + 4.597, back: 0.9776 * x - 4.494}]
    sodium_mmol_l: {about: Sodium, from: LBXSNASI, plausible: [95, 170]}
    potassium_mmol_l: {about: Potassium, from: LBXSKSI, plausible: [2, 7.5]}
    chloride_mmol_l: {about: Chloride, from: LBXSCLSI, plausible: [70, 125]}
    bicarbonate_mmol_l: {about: Bicarbonate, from: LBXSC3SI, plausible: [10, 45]}
    serum_glucose_mg_dl:
      about: Serum glucose, fasting or not
      why: A routine input that everyone has. For diabetes, use fasting_glucose_mg_dl.
      from: LBXSGL
      plausible: [18, 800]
    serum_triglycerides_mg_dl:
      about: Serum triglycerides, fasting or not
      why: A routine input that everyone has. The reference method is fasting_triglycerides_mg_dl.
      from: LBXSTR
      plausible: [8, 6500]
      bridges: [{<<: *roche, apply: 1.036 * x + 7.271, back: 0.9655 * x - 7.020}]
    globulin_g_dl: {about: Serum globulin, from: LBXSGB, modality: routine_extras, plausible: [0.5, 8]}
    osmolality_mmol_kg: {about: Calculated osmolality, from: LBXSOSSI, modality: routine_extras, plausible: [195, 330]}

- files: {1999-2000: LAB25, 2001-2004: L25, 2005-: CBC}
  modality: clinical
  columns:
    white_cells_1000_ul: {about: White cell count, from: LBXWBCSI, plausible: [1, 400]}
    lymphocytes_pct: {about: Lymphocytes among white cells, from: LBXLYPCT, plausible: [2, 95]}
    monocytes_pct: {about: Monocytes among white cells, from: LBXMOPCT, plausible: [0, 70]}
    eosinophils_pct: {about: Eosinophils among white cells, from: LBXEOPCT, plausible: [0, 60]}
    basophils_pct: {about: Basophils among white cells, from: LBXBAPCT, plausible: [0, 40]}
    red_cells_million_ul: {about: Red cell count, from: LBXRBCSI, plausible: [1.5, 9.5]}
    haemoglobin_g_dl: {about: Haemoglobin, from: LBXHGB, plausible: [5, 21]}
    mean_cell_volume_fl: {about: Mean red cell volume, from: LBXMCVSI, plausible: [35, 130]}
    mean_cell_haemoglobin_g_dl: {about: Mean cell haemoglobin concentration, from: LBXMC, plausible: [24, 45]}
    red_cell_distribution_width_pct: {about: Red cell distribution width, from: LBXRDW, plausible: [6, 40]}
    platelets_1000_ul: {about: Platelet count, from: LBXPLTSI, plausible: [4, 1100]}
    mean_platelet_volume_fl: {about: Mean platelet volume, from: LBXMPSI, plausible: [4, 16]}
    # The rest follow from those above, so a model that has both cannot be identified.
    neutrophils_pct: {about: Neutrophils among white cells, from: LBXNEPCT, modality: routine_extras, plausible: [0, 97]}
    haematocrit_pct: {about: Haematocrit, from: LBXHCT, modality: routine_extras, plausible: [15, 65]}
    mean_cell_haemoglobin_pg: {about: Mean cell haemoglobin, from: LBXMCHSI, modality: routine_extras, plausible: [10, 75]}
    lymphocytes_1000_ul: {about: Lymphocyte count, from: LBDLYMNO, modality: routine_extras, plausible: [0, 400]}
    neutrophils_1000_ul: {about: Neutrophil count, from: LBDNENO, modality: routine_extras, plausible: [0, 90]}

- files: {1999-2000: LAB10AM, 2001-2004: L10AM, 2005-: GLU}
  modality: fasting
  weight: fasting_weight
  columns:
    fasting_glucose_mg_dl:
      about: Fasting plasma glucose
      from: LBXGLU
      plausible: [20, 750]
      bridges:
        - in: 1999-2004
          apply: 0.9815 * x + 3.5707
          back: 0.9835 * x
          why: CDC's equations between 2003-2004 and 2005-2006. That they suit 1999-2002 is assumed.
        - {in: 1999-2006, apply: x + 1.148, back: x - 1.139, why: CDC's equations between 2005-2006 and 2007-2014.}
        - {in: 1999-2014, apply: 1.023 * x - 0.5108, back: 0.9776 * x + 0.4994, why: CDC's equations between 2007-2014 and 2015 onward.}
    c_peptide_nmol_l: {about: Fasting C-peptide, from: {1999-2004: LBXCPSI}, plausible: [0, 15]}

- files: {1999-2000: LAB10AM, 2001-2004: L10AM, 2005-2012: GLU, 2013-: INS}
  modality: fasting
  weight: fasting_weight
  columns:
    insulin_uu_ml:
      about: Fasting insulin
      from: LBXIN
      below_detection: {2015-: LBDINLC = 1}
      plausible: [0, 1000]
      bridges:
        - in: 1999-2002
          apply: 1.0027 * x - 2.2934
          back: 0.96006 * x + 3.23663
          why: CDC's equations between 1999-2002 and 2003-2004.
        - in: 1999-2004
          apply: 0.9501 * x + 1.4890
          back: 1.0526 * x - 1.5674
          why: CDC's equations between 2003-2004 and 2005-2010.
        - in: 1999-2010
          apply: 0.8868 * x + 0.0011 * x * x - 0.0744
          back: 0.6295 + 1.0770 * x - 0.0008566 * x * x
          why: CDC's equations between 2005-2010 and 2011-2012.
        - in: 1999-2012
          apply: POW(10, 1.024 * LOG10(x) - 0.0802)
          back: POW(10, 0.9765 * LOG10(x) + 0.07832)
          why: CDC's equations between 2011-2012 and 2013 onward.

- files: {1999-2000: LAB13AM, 2001-2004: L13AM, 2005-: TRIGLY}
  modality: fasting
  weight: fasting_weight
  why: Until 2004 it includes children of 3 to 11 examined in the morning, who did not have to fast.
  columns:
    fasting_triglycerides_mg_dl:
      about: Fasting triglycerides
      why: The variable and its method changed in 2021-2023. LDL, which rests on it, is as published.
      from: {1999-2020: LBXTR, 2021-: LBXTLG}
      plausible: [8, 4500]
      scale: 2017-2020
      bridges: [{in: 1999-2020, apply: (x + 12.19) / 0.9785, back: 0.9785 * x - 12.19, why: *reported}]
    ldl_cholesterol_mg_dl:
      about: LDL cholesterol by Friedewald's formula; null if triglycerides exceed 400 mg/dL
      from: LBDLDL
      plausible: [3, 650]

- files: {1999-2000: LAB11, 2001-2004: L11, 2005-2010: CRP, 2015-: HSCRP}
  modality: biomarkers
  columns:
    crp_mg_l:
      about: C-reactive protein
      why: >-
        In mg/dL until 2010, where 0.01 stands for values below detection. Not measured in
        2011-2014. No equation joins the early assay to the high-sensitivity one of 2015 onward.
      from: {1999-2010: LBXCRP * 10, 2015-: LBXHSCRP}
      below_detection: {1999-2010: LBXCRP < 0.015, 2015-: LBDHRPLC = 1}
      plausible: [0, 350]
      scale: 2017-2020
      bridges:
        - in: 1999-2016
          among: 2015-
          apply: CASE WHEN x <= 23 THEN 0.8695 * x + 0.2954 ELSE x END
          back: CASE WHEN x <= 20 THEN 1.150 * x - 0.3397 ELSE x END
          least: 0.08
          why: CDC's equations between 2015-2016 and 2017-2018, which hold up to 23 and 20 mg/L.
        - in: 1999-2020
          among: 2015-
          apply: 0.9672 * x - 0.08653
          back: 1.034 * x + 0.08946
          least: 0.11
          why: CDC's equations between 2017-2020 and 2021-2023.

- files: {1999-2000: LAB06, 2001-2002: L06, 2003-2004: L06COT, 2005-: COT, 2007-2012: COTNAL}
  modality: biomarkers
  columns:
    cotinine_ng_ml:
      about: Serum cotinine
      why: Three releases have no flag, but store the limit over √2, which is 0.035 or 0.011.
      from: LBXCOT
      below_detection: {1999-2000: LBXCOT < 0.036, 2001-: LBDCOTLC = 1, 2003-2006: LBXCOT < 0.012}
      plausible: [0, 2500]

- files: {1999-2000: LAB16, 2001-2004: L16, 2005-: ALB_CR}
  modality: kidney
  columns:
    urine_albumin_mg_l:
      about: Urine albumin
      why: The method changed in 2021-2023. No bridge is applied.
      from: URXUMA
      below_detection: {2015-: URDUMALC = 1}
      plausible: [0, 30000]
    urine_creatinine_mg_dl:
      about: Urine creatinine
      from: URXUCR
      plausible: [0, 900]
      bridges:
        - in: 1999-2006
          apply: >-
            POW(CASE WHEN x < 75 THEN 1.02 * SQRT(x) - 0.36 WHEN x < 250 THEN 1.05 * SQRT(x) - 0.74
            ELSE 1.01 * SQRT(x) - 0.10 END, 2)
          back: >-
            POW(CASE WHEN x < 70 THEN (SQRT(x) + 0.36) / 1.02 WHEN x < 252 THEN (SQRT(x) + 0.74) / 1.05
            ELSE (SQRT(x) + 0.10) / 1.01 END, 2)
          why: CDC's equations from Jaffé's method to the enzymatic one of 2007, and their inverses.
