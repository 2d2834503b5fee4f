# In a bridge, x is the value so far. A release takes, in order, each bridge whose span holds it.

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
  columns:
    albumin_g_dl:
      about: Serum albumin
      from: LBXSAL
      plausible: [1, 6.5]
      bridges:
        - &roche
          in: 2017-
          apply: 1.044 * x + 0.01128
          why: >-
            CDC's equation from the Roche analyser of 2017-2018 back to the earlier Beckman one.
            That it suits later releases is assumed.
    alt_u_l:
      about: Alanine aminotransferase
      from: LBXSATSI
      below_detection: {2017-: LBDSATLC = 1}
      plausible: [1, 2500]
      bridges: [{<<: *roche, apply: 1.013 * x + 2.688}]
    ast_u_l:
      about: Aspartate aminotransferase
      from: LBXSASSI
      plausible: [3, 2000]
      bridges: [{<<: *roche, apply: 1.018 * x + 3.762}]
    alp_u_l:
      about: Alkaline phosphatase
      from: {1999-: LBXSAPSI, 2001-2002: LBDSAPSI}
      plausible: [5, 1500]
      bridges: [{<<: *roche, apply: "POW(10, 1.001 * LOG10(x) - 0.04294)"}]
    ggt_u_l:
      about: Gamma-glutamyl transferase
      from: LBXSGTSI
      below_detection: {2017-: LBDSGTLC = 1}
      plausible: [1, 2500]
      bridges: [{<<: *roche, apply: 0.8042 * x + 2.363}]
    ldh_u_l:
      about: Lactate dehydrogenase
      from: {1999-: LBXSLDSI, 2001-2002: LBDSLDSI}
      plausible: [20, 1600]
      bridges: [{<<: *roche, apply: 0.8568 * x + 2.062}]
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
        - {<<: *roche, apply: 1.051 * x - 0.06945}
    urea_nitrogen_mg_dl:
      about: Blood urea nitrogen
      from: LBXSBU
      plausible: [1, 130]
      bridges: [{<<: *roche, apply: 1.001 * x + 0.4488}]
    uric_acid_mg_dl:
      about: Uric acid
      from: LBXSUA
      plausible: [0.3, 19]
      bridges: [{<<: *roche, apply: 0.9323 * x + 0.2326}]
    calcium_mg_dl: {about: Total calcium, from: LBXSCA, plausible: [6, 15]}
    phosphorus_mg_dl: {about: Phosphorus, from: {1999-: LBXSPH, 2001-2002: LBDSPH}, plausible: [1, 11]}
    iron_ug_dl:
      about: Serum iron
      from: LBXSIR
      plausible: [2, 600]
      bridges: [{<<: *roche, apply: 0.9776 * x - 4.494}]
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
      about: Fasting plasma glucose, on the scale of 2015 onward
      from: LBXGLU
      plausible: [20, 750]
      bridges:
        - in: 1999-2004
          apply: 0.9815 * x + 3.5707
          why: CDC's equation from 2003-2004 to 2005-2006. That it suits 1999-2002 is assumed.
        - {in: 1999-2006, apply: x + 1.148, why: CDC's equation from 2005-2006 to 2007-2014.}
        - {in: 1999-2014, apply: 1.023 * x - 0.5108, why: CDC's equation from 2007-2014 to 2015.}
    c_peptide_nmol_l: {about: Fasting C-peptide, from: {1999-2004: LBXCPSI}, plausible: [0, 15]}

- files: {1999-2000: LAB10AM, 2001-2004: L10AM, 2005-2012: GLU, 2013-: INS}
  modality: fasting
  weight: fasting_weight
  columns:
    insulin_uu_ml:
      about: Fasting insulin, on the scale of 2013 onward
      from: LBXIN
      below_detection: {2015-: LBDINLC = 1}
      plausible: [0, 1000]
      bridges:
        - {in: 1999-2002, apply: 1.0027 * x - 2.2934, why: CDC's equation from 1999-2002 to 2003-2004.}
        - {in: 1999-2004, apply: 0.9501 * x + 1.4890, why: CDC's equation from 2003-2004 to 2005-2010.}
        - {in: 1999-2010, apply: 0.8868 * x + 0.0011 * x * x - 0.0744, why: CDC's equation from 2005-2010 to 2011-2012.}
        - {in: 1999-2012, apply: "POW(10, 1.024 * LOG10(x) - 0.0802)", why: CDC's equation from 2011-2012 to 2013.}

- files: {1999-2000: LAB13AM, 2001-2004: L13AM, 2005-: TRIGLY}
  modality: fasting
  weight: fasting_weight
  why: Until 2004 it includes children of 3 to 11 examined in the morning, who did not have to fast.
  columns:
    fasting_triglycerides_mg_dl:
      about: Fasting triglycerides
      why: The variable was renamed in 2021-2023. No bridge is applied.
      from: {1999-2020: LBXTR, 2021-: LBXTLG}
      plausible: [8, 4500]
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
      bridges:
        - in: 2015-2016
          apply: CASE WHEN x <= 23 THEN 0.8695 * x + 0.2954 ELSE x END
          why: CDC's equation from 2015-2016 to 2017-2018, which holds up to 23 mg/L.
        - {in: 2021-, apply: 1.034 * x + 0.08946, why: CDC's equation from 2021-2023 back to 2017-2020.}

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
      from: URXUMA
      below_detection: {2015-: URDUMALC = 1}
      plausible: [0, 30000]
    urine_creatinine_mg_dl:
      about: Urine creatinine
      why: The method changed from Jaffé's to an enzymatic one in 2007. No bridge is applied.
      from: URXUCR
      plausible: [0, 900]
