# Columns computed from harmonised ones, in order. Each takes the narrowest weight of its inputs.

- modality: demographics
  columns:
    is_age_capped:
      about: Whether the person is 80 or over, where ages are top-coded
      from: age_years >= 80

- modality: fasting
  columns:
    homa_ir:
      about: Insulin resistance by the homeostatic model, from the bridged assays
      from: fasting_glucose_mg_dl * insulin_uu_ml / 405
      plausible: [0, 500]

- modality: kidney
  columns:
    egfr_ml_min_1_73m2:
      about: Estimated glomerular filtration rate (CKD-EPI 2021, creatinine), from age 18
      from: >-
        CASE WHEN age_years >= 18 THEN 142 * POW(0.9938, age_years) * CASE sex
        WHEN 'female' THEN 1.012 * CASE WHEN creatinine_mg_dl <= 0.7
        THEN POW(creatinine_mg_dl / 0.7, -0.241) ELSE POW(creatinine_mg_dl / 0.7, -1.2) END
        ELSE CASE WHEN creatinine_mg_dl <= 0.9
        THEN POW(creatinine_mg_dl / 0.9, -0.302) ELSE POW(creatinine_mg_dl / 0.9, -1.2) END END END
      plausible: [1, 200]
    urine_albumin_creatinine_mg_g:
      about: Urine albumin over urine creatinine
      from: 100 * urine_albumin_mg_l / NULLIF(urine_creatinine_mg_dl, 0)
      plausible: [0, 30000]

- modality: alcohol
  columns:
    drinks_per_day:
      about: Drinks a day, averaged over the past year; 0 for those who did not drink
      from: >-
        CASE WHEN drinking_days_per_year = 0 THEN 0
        ELSE drinks_per_drinking_day * drinking_days_per_year / 365 END
      plausible: [0, 16]

- modality: weight_history
  why: From self-reported weights alone, so that the bias of self-report cancels. A gain is negative.
  columns:
    weight_loss_1_year_kg:
      about: Weight lost in the past year
      from: weight_1_year_ago_kg - reported_weight_kg
      plausible: [-200, 200]
    weight_loss_1_year_pct:
      about: Weight lost in the past year, as a share of the weight then
      from: 100 * weight_loss_1_year_kg / weight_1_year_ago_kg
      plausible: [-300, 80]
    weight_loss_10_years_kg:
      about: Weight lost in the past ten years
      from: weight_10_years_ago_kg - reported_weight_kg
      plausible: [-250, 250]
    weight_loss_from_greatest_pct:
      about: Weight lost since its peak, as a share of the peak
      from: 100 * (greatest_weight_kg - reported_weight_kg) / greatest_weight_kg
      plausible: [-150, 85]

- modality: history
  why: Self-reported. All four answers are searched; someone who cannot name the kind counts as no.
  from: >-
    CASE WHEN has_cancer IS NOT NULL
    THEN COALESCE($ IN (cancer_code_1, cancer_code_2, cancer_code_3, cancer_code_4), FALSE) END
  columns:
    has_pancreatic_cancer: {about: Ever told of pancreatic cancer, of: 29}
    has_bladder_cancer: {about: Ever told of bladder cancer, of: 10}
    has_breast_cancer: {about: Ever told of breast cancer, of: 14}
    has_cervical_cancer: {about: Ever told of cervical cancer, of: 15}
    has_colon_cancer: {about: Ever told of colon cancer, of: 16}
    has_kidney_cancer: {about: Ever told of kidney cancer, of: 19}
    has_liver_cancer: {about: Ever told of liver cancer, of: 22}
    has_lung_cancer: {about: Ever told of lung cancer, of: 23}
    has_melanoma: {about: Ever told of melanoma, of: 25}
    has_ovarian_cancer: {about: Ever told of ovarian cancer, of: 28}
    has_prostate_cancer: {about: Ever told of prostate cancer, of: 30}
    has_rectal_cancer: {about: Ever told of rectal cancer, of: 31}
    has_non_melanoma_skin_cancer: {about: Ever told of non-melanoma skin cancer, of: 32}
    has_stomach_cancer: {about: Ever told of stomach cancer, of: 35}
    has_thyroid_cancer: {about: Ever told of thyroid cancer, of: 37}
    has_uterine_cancer: {about: Ever told of uterine cancer, of: 38}

- modality: history
  columns:
    diabetes_duration_years:
      about: Years since diabetes was diagnosed; a lower bound where age is top-coded
      why: Null if both ages are top-coded, or if the diagnosis is dated after the person's age.
      from: >-
        CASE WHEN diabetes_diagnosis_age_years <= age_years AND (diabetes_diagnosis_age_years < 80
        OR diabetes_diagnosis_age_years < age_years) THEN age_years - diabetes_diagnosis_age_years END
      plausible: [0, 85]
    has_recent_onset_diabetes:
      about: Diabetes diagnosed within the past three years
      why: Null where a top-coded age leaves it open.
      from: >-
        has_diagnosed_diabetes AND CASE WHEN diabetes_duration_years > 3 THEN FALSE
        WHEN diabetes_duration_years <= 3 AND NOT is_age_capped THEN TRUE END
    has_type_1_diabetes_proxy:
      about: Diabetes diagnosed before 30 and treated with insulin. An unvalidated heuristic
      from: has_diagnosed_diabetes AND diabetes_diagnosis_age_years < 30 AND is_taking_insulin
    has_type_2_diabetes_proxy:
      about: Any other diagnosed diabetes. An unvalidated heuristic
      from: has_diagnosed_diabetes AND NOT has_type_1_diabetes_proxy
    has_pancreatic_cancer_soon_after_diabetes:
      about: Pancreatic cancer diagnosed 0 to 3 years after diabetes
      why: Null for people with both if an age is unknown, as it always is after 2018.
      from: >-
        has_pancreatic_cancer AND has_diagnosed_diabetes
        AND pancreatic_cancer_age_years - diabetes_diagnosis_age_years BETWEEN 0 AND 3

- modality: derived
  why: Functions of HbA1c for non-linear models, and not separate markers.
  columns:
    hba1c_squared: {about: HbA1c squared, from: hba1c_pct * hba1c_pct, plausible: [4, 400]}
    hba1c_reciprocal_100: {about: 100 over HbA1c, from: 100 / hba1c_pct, plausible: [5, 50]}
    hba1c_by_age: {about: HbA1c times age, from: hba1c_pct * age_years, plausible: [20, 1700]}
    hba1c_by_bmi: {about: HbA1c times BMI, from: hba1c_pct * bmi_kg_m2, plausible: [20, 2700]}

- modality: derived
  why: >-
    Position among the release's participants of the same sex and decade of age, unweighted. It
    compares people, and says nothing of change within a person.
  from: >-
    ($ - AVG($) OVER (PARTITION BY sex, FLOOR(age_years / 10)))
    / NULLIF(STDDEV($) OVER (PARTITION BY sex, FLOOR(age_years / 10)), 0)
  plausible: [-10, 30]
  columns:
    hba1c_cross_sectional_z: {about: HbA1c within age and sex, of: hba1c_pct}
    bmi_cross_sectional_z: {about: BMI within age and sex, of: bmi_kg_m2}
    waist_cross_sectional_z: {about: Waist within age and sex, of: waist_cm}
    homa_ir_cross_sectional_z: {about: HOMA-IR within age and sex, of: homa_ir}
