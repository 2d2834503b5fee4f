# UK Biobank's field ids, from its public Showcase schema. Nightingale's are in ../files/vendors/.

# For each modality: a column's name, its field id, the field's title in an export, and its unit.
modalities:
  clinical:
    age_years: [21003, Age when attended assessment centre, years]
    sex: [31, Sex]
    bmi_kg_m2: [21001, Body mass index (BMI), kg/m2]
    waist_cm: [48, Waist circumference, cm]
    systolic_bp_mmhg: [4080, "Systolic blood pressure, automated reading", mmHg]
    diastolic_bp_mmhg: [4079, "Diastolic blood pressure, automated reading", mmHg]
    smoking_status: [20116, Smoking status]
  background:
    ethnicity: [21000, Ethnic background]
    centre: [54, UK Biobank assessment centre]
  biochemistry:
    albumin_g_l: [30600, Albumin, g/L]
    alkaline_phosphatase_u_l: [30610, Alkaline phosphatase, U/L]
    alanine_aminotransferase_u_l: [30620, Alanine aminotransferase, U/L]
    apolipoprotein_a_g_l: [30630, Apolipoprotein A, g/L]
    apolipoprotein_b_g_l: [30640, Apolipoprotein B, g/L]
    aspartate_aminotransferase_u_l: [30650, Aspartate aminotransferase, U/L]
    direct_bilirubin_umol_l: [30660, Direct bilirubin, umol/L]
    urea_mmol_l: [30670, Urea, mmol/L]
    calcium_mmol_l: [30680, Calcium, mmol/L]
    total_cholesterol_mmol_l: [30690, Cholesterol, mmol/L]
    creatinine_umol_l: [30700, Creatinine, umol/L]
    crp_mg_l: [30710, C-reactive protein, mg/L]
    cystatin_c_mg_l: [30720, Cystatin C, mg/L]
    gamma_glutamyltransferase_u_l: [30730, Gamma glutamyltransferase, U/L]
    glucose_mmol_l: [30740, Glucose, mmol/L]
    hba1c_mmol_mol: [30750, Glycated haemoglobin (HbA1c), mmol/mol]
    hdl_cholesterol_mmol_l: [30760, HDL cholesterol, mmol/L]
    igf_1_nmol_l: [30770, IGF-1, nmol/L]
    ldl_cholesterol_mmol_l: [30780, LDL direct, mmol/L]
    lipoprotein_a_nmol_l: [30790, Lipoprotein A, nmol/L]
    oestradiol_pmol_l: [30800, Oestradiol, pmol/L]
    phosphate_mmol_l: [30810, Phosphate, mmol/L]
    rheumatoid_factor_iu_ml: [30820, Rheumatoid factor, IU/ml]
    shbg_nmol_l: [30830, SHBG, nmol/L]
    total_bilirubin_umol_l: [30840, Total bilirubin, umol/L]
    testosterone_nmol_l: [30850, Testosterone, nmol/L]
    total_protein_g_l: [30860, Total protein, g/L]
    triglycerides_mmol_l: [30870, Triglycerides, mmol/L]
    urate_umol_l: [30880, Urate, umol/L]
    vitamin_d_nmol_l: [30890, Vitamin D, nmol/L]

# For a coded field, each category with the codes, or their meanings, that an export may hold.
# A field with none listed keeps its codes.
categories:
  31: {female: [0, Female], male: [1, Male]}
  54: {}
  20116: {never: [0, Never], former: [1, Previous], current: [2, Current]}
  21000:
    white: [1, 1001, 1002, 1003, White, British, Irish, Any other white background]
    mixed: [2, 2001, 2002, 2003, 2004, Mixed, White and Black Caribbean, White and Black African,
      White and Asian, Any other mixed background]
    asian: [3, 3001, 3002, 3003, 3004, Asian or Asian British, Indian, Pakistani, Bangladeshi,
      Any other Asian background]
    black: [4, 4001, 4002, 4003, Black or Black British, Caribbean, African,
      Any other Black background]
    chinese: [5, Chinese]
    other: [6, Other ethnic group]

# Fields that allow several answers at one visit.
multiple_choice: >-
  6138-6160 6162 6164 6177 6179 6314-6315 6332 10004-10007 10721-10723 10854-10855 10860 20001-20004
  20084-20114 20199 20544 20546-20554 20762 22412-22413 23357-23362 23364 28054 28056 28753
  29000-29001 29038-29039 29047 29051 29065 29115 29130 29136 29140 29167-29169 29250 30473
  30549-30554 30576 30583 32235 32253 32264 32341 40022 41001 41150-41151 41200-41205 41210 41214
  41216-41217 41219-41232 41244-41251 41253 41256 41258 41270-41273 120039

# For common questions, the meanings of the codes 1, 2, 3 and so on.
answers:
  924: [Slow pace, Steady average pace, Brisk pace]
  1200: [Never/rarely, Sometimes, Usually]
  1478: [Never/rarely, Sometimes, Usually, Always]
  1558: [Daily or almost daily, Three or four times a week, Once or twice a week,
    One to three times a month, Special occasions only, Never]
  2178: [Excellent, Good, Fair, Poor]
  6138: [College or University degree, A levels/AS levels or equivalent,
    O levels/GCSEs or equivalent, CSEs or equivalent, NVQ or HND or HNC or equivalent,
    "Other professional qualifications eg: nursing, teaching"]
  6142: [In paid employment or self-employed, Retired, Looking after home and/or family,
    Unable to work because of sickness or disability, Unemployed, Doing unpaid or voluntary work,
    Full or part-time student]
  6150: [Heart attack, Angina, Stroke, High blood pressure]
  6153: [Cholesterol lowering medication, Blood pressure medication, Insulin,
    Hormone replacement therapy, Oral contraceptive pill or minipill]
  6177: [Cholesterol lowering medication, Blood pressure medication, Insulin]

# Each assessment centre's code, and those outside England.
centres: {10003: Stockport (pilot), 11001: Manchester, 11002: Oxford, 11003: Cardiff,
  11004: Glasgow, 11005: Edinburgh, 11006: Stoke, 11007: Reading, 11008: Bury, 11009: Newcastle,
  11010: Leeds, 11011: Bristol, 11012: Barts, 11013: Nottingham, 11014: Sheffield,
  11016: Liverpool, 11017: Middlesborough, 11018: Hounslow, 11020: Croydon, 11021: Birmingham,
  11022: Swansea, 11023: Wrexham, 11024: Cheadle (revisit), 11025: Cheadle (imaging),
  11026: Reading (imaging), 11027: Newcastle (imaging), 11028: Bristol (imaging)}
nations: {11003: wales, 11022: wales, 11023: wales, 11004: scotland, 11005: scotland}

# The titles of the other fields that are read.
titles:
  34: Year of birth
  52: Month of birth
  53: Date of attending assessment centre
  191: Date lost to follow-up
  20001: Cancer code, self-reported
  20002: Non-cancer illness code, self-reported
  20006: Interpolated Year when cancer first diagnosed
  20008: Interpolated Year when non-cancer illness first diagnosed
  21022: Age at recruitment
  40000: Date of death
  40001: "Underlying (primary) cause of death: ICD10"
  40002: "Contributory (secondary) causes of death: ICD10"
  40005: Date of cancer diagnosis
  40006: "Type of cancer: ICD10"
  41270: Diagnoses - ICD10
  41280: Date of first in-patient diagnosis - ICD10

# First occurrences: from this field id on, every second one is the date of the next of these codes.
first_occurrences:
  130000: >-
    A00-A09 A15-A28 A30-A44 A46 A48-A60 A63-A71 A74-A75 A77-A99 B00-B09 B15-B27 B30 B33-B60
    B64-B83 B85-B92 B94-B99
  130622: >-
    D50-D53 D55-D77 D80-D84 D86 D89 E00-E07 E10-E16 E20-E32 E34-E35 E40-E46 E50-E56 E58-E61
    E63-E68 E70-E80 E83-E90 F00-F07 F09-F25 F28-F34 F38-F45 F48 F50-F55 F59-F66 F68-F73 F78-F84
    F88-F95 F98-F99 G00-G14 G20-G26 G30-G32 G35-G37 G40-G41 G43-G47 G50-G64 G70-G73 G80-G83
    G90-G99 H00-H06 H10-H11 H13 H15-H22 H25-H28 H30-H36 H40 H42-H55 H57-H62 H65-H75 H80-H83
    H90-H95 I00-I02 I05-I13 I15 I20-I28 I30-I52 I60-I74 I77-I89 I95 I97-I99 J00-J06 J09-J18
    J20-J22 J30-J47 J60-J70 J80-J82 J84-J86 J90-J96 J98-J99 K00-K14 K20-K23 K25-K31 K35-K38
    K40-K46 K50-K52 K55-K67 K70-K77 K80-K83 K85-K87 K90-K93 L00-L05 L08 L10-L14 L20-L30 L40-L45
    L50-L60 L62-L68 L70-L75 L80-L95 L97-L99 M00-M03 M05-M25 M30-M36 M40-M43 M45-M51 M53-M54
    M60-M63 M65-M68 M70-M73 M75-M77 M79-M96 M99 N00-N08 N10-N23 N25-N37 N39-N51 N60-N64 N70-N77
    N80-N99 O00-O08 O10-O16 O20-O26 O28-O36 O40-O48 O60-O75 O80-O92 O94-O99 P00-P05 P07-P08
    P10-P15 P20-P29 P35-P39 P50-P61 P70-P72 P74-P78 P80-P81 P83 P90-P96 Q00-Q07 Q10-Q18 Q20-Q28
    Q30-Q45 Q50-Q56 Q60-Q87 Q89-Q93 Q95-Q99
