- files: SMQ
  weight: interview_weight
  modality: clinical
  codes: {SMQ020: [7, 9], SMQ040: [7, 9]}
  columns:
    smoking_status:
      about: Cigarette smoking. `never` is under 100 cigarettes in life
      why: Never-smokers skip SMQ040. Asked from age 20, and from 18 since 2013.
      from: CASE WHEN SMQ020 = 2 THEN 0 ELSE SMQ040 END
      values: {0: never, 1: current, 2: current, 3: former}
      skipped: RIDAGEYR < 20 OR SMQ020 IN (7, 9)

- files: ALQ
  modality: alcohol
  why: Asked at the examination, from age 20, and from 18 since 2011. The questions changed in 2017.
  codes:
    ALQ110: [7, 9]
    ALQ111: [7, 9]
    ALQ120Q: [777, 999]
    ALQ120U: [7, 9]
    ALQ121: [77, 99]
    ALQ130: {1999-2004: [77, 99], 2005-: [777, 999]}
  columns:
    alcohol_status:
      about: Drinking. `current` is any in the past year
      why: >-
        `never` is under 12 drinks in life until 2016, and no drink at all since. Whoever had 12 in
        one year skips ALQ110, so the frequency question decides for everyone but never-drinkers.
      from:
        1999-2016: CASE WHEN ALQ110 = 2 THEN 0 WHEN ALQ120Q = 0 THEN 1 WHEN ALQ120Q > 0 THEN 2 END
        2017-: CASE WHEN ALQ111 = 2 THEN 0 WHEN ALQ121 = 0 THEN 1 WHEN ALQ121 > 0 THEN 2 END
      values: {0: never, 1: former, 2: current}
    drinking_days_per_year:
      about: Days with a drink in the past year; 0 for those who did not drink
      why: >-
        A count per week, month or year until 2016. Since then ALQ121 is a scale that runs from
        daily (1) down to once or twice a year (10), and each level takes its midpoint.
      from:
        1999-2016: >-
          CASE WHEN ALQ110 = 2 OR ALQ120Q = 0 THEN 0 WHEN ALQ120U = 3 THEN ALQ120Q
          WHEN ALQ120U = 2 THEN ALQ120Q * 12 WHEN ALQ120U = 1 THEN ALQ120Q * 365 / 7 END
        2017-: >-
          CASE WHEN ALQ111 = 2 THEN 0 ELSE CASE ALQ121 WHEN 0 THEN 0 WHEN 1 THEN 365 WHEN 2 THEN 286
          WHEN 3 THEN 182 WHEN 4 THEN 104 WHEN 5 THEN 52 WHEN 6 THEN 30 WHEN 7 THEN 12 WHEN 8 THEN 9
          WHEN 9 THEN 4.5 WHEN 10 THEN 1.5 END END
      plausible: [0, 372]
    drinks_per_drinking_day:
      about: Usual drinks on a day with any, top-coded at 15; null for those who did not drink
      from: ALQ130
      skipped: {1999-2016: ALQ110 = 2 OR ALQ120Q = 0, 2017-: ALQ111 = 2 OR ALQ121 = 0}
      plausible: [0, 15]
      bridges:
        - in: 1999-2014
          apply: CASE WHEN x > 15 THEN 15 ELSE x END
          why: CDC top-codes it at 15 from 2015.

- files: BPQ
  weight: interview_weight
  modality: history
  codes: {BPQ020: [7, 9], BPQ050A: [7, 9], BPQ150: [7, 9]}
  columns:
    has_diagnosed_hypertension:
      about: Ever told of high blood pressure
      from: BPQ020
      values: &yes_no {1: true, 2: false}
    is_taking_bp_medication:
      about: Now taking prescribed medicine for high blood pressure
      why: Asked only of those told of high blood pressure. The others count as untreated.
      from: {1999-2020: BPQ050A, 2021-: BPQ150}
      values: *yes_no
      skipped: BPQ020 IS NOT NULL
      if_skipped: false

- files: DIQ
  weight: interview_weight
  modality: history
  codes:
    DIQ010: [7, 9]
    DIQ040G: [7, 9]
    DID040G: [7, 9]
    DIQ040Q: [77777, 99999]
    DID040Q: [77777, 99999]
    DID040: [777, 999]
    DIQ050: [7, 9]
  columns:
    diabetes_status:
      about: Ever told of diabetes, other than in pregnancy
      from: DIQ010
      values: {1: diagnosed, 2: none, 3: borderline}
    has_diagnosed_diabetes:
      about: Ever told of diabetes, other than in pregnancy. Borderline counts as no
      from: DIQ010
      values: {1: true, 2: false, 3: false}
    diabetes_diagnosis_age_years:
      about: Age when first told of diabetes; 0 for under one year
      why: Under one year is a 2 in a gate question until 2004, and 666 since. Top-coded like age.
      from:
        1999-2000: CASE WHEN DIQ040G = 2 THEN 0 ELSE DIQ040Q END
        2001-2004: CASE WHEN DID040G = 2 THEN 0 ELSE DID040Q END
        2005-: CASE WHEN DID040 = 666 THEN 0 ELSE DID040 END
      skipped: DIQ010 <> 1
      plausible: [0, 90]
    is_taking_insulin:
      about: Now taking insulin
      why: >-
        Asked only of people with diabetes from 2017-2020, and of some others in 1999-2000. Those
        who were not asked count as not taking it.
      from: DIQ050
      values: *yes_no
      skipped: DIQ010 IN (2, 3)
      if_skipped: false

- files: MCQ
  weight: interview_weight
  modality: history
  codes:
    MCQ160B: [7, 9]
    MCQ160C: [7, 9]
    MCQ160E: [7, 9]
    MCQ160F: [7, 9]
    MCQ220: [7, 9]
    MCQ230A: {1999-: [77, 99], 2005-2006: [77, 99, 9]}  # one stray 9, which is no kind of cancer
    MCQ230B: [77, 99]
    MCQ230C: [77, 99]
    MCQ230D: [77, 99]
    MCQ240T: [77777, 99999]
    MCD240A: [77777, 99999]
    MCD240B: [77777, 99999]
    MCD240C: [77777, 99999]
  columns:
    has_heart_failure: {about: Ever told of congestive heart failure, from: MCQ160B, values: *yes_no, skipped: RIDAGEYR < 20}
    has_coronary_heart_disease: {about: Ever told of coronary heart disease, from: MCQ160C, values: *yes_no, skipped: RIDAGEYR < 20}
    has_had_heart_attack: {about: Ever told of a heart attack, from: MCQ160E, values: *yes_no, skipped: RIDAGEYR < 20}
    has_had_stroke: {about: Ever told of a stroke, from: MCQ160F, values: *yes_no, skipped: RIDAGEYR < 20}
    has_cancer: {about: Ever told of a cancer of any kind, from: MCQ220, values: *yes_no, skipped: RIDAGEYR < 20}
    cancer_code_1: &cancer_code
      about: CDC's code for a kind of cancer. 29 is the pancreas, 39 "other", 66 over three kinds
      from: MCQ230A
      is_code: true
      plausible: [10, 66]
      skipped: RIDAGEYR < 20 OR MCQ220 <> 1
    cancer_code_2: {<<: *cancer_code, from: MCQ230B, skipped: "TRUE"}
    cancer_code_3: {<<: *cancer_code, from: MCQ230C, skipped: "TRUE"}
    cancer_code_4: {<<: *cancer_code, from: MCQ230D, skipped: "TRUE"}
    pancreatic_cancer_age_years:
      about: Age when told of pancreatic cancer
      why: Asked for each site until 2016, and for each of three answers in 2017-2018.
      from:
        1999-2016: MCQ240T
        2017-2018: >-
          CASE WHEN MCQ230A = 29 THEN MCD240A WHEN MCQ230B = 29 THEN MCD240B
          WHEN MCQ230C = 29 THEN MCD240C END
      skipped: NOT COALESCE(29 IN (MCQ230A, MCQ230B, MCQ230C), FALSE)
      plausible: [0, 90]

- files: WHQ
  weight: interview_weight
  modality: weight_history
  why: Self-reported, in inches and pounds.
  codes:
    WHD010: [7777, 9999]
    WHD020: &pounds {1999-2000: [77777, 99999], 2001-: [7777, 9999]}
    WHD050: *pounds
    WHD110: *pounds
    WHD120: *pounds
    WHD140: *pounds
  columns:
    reported_height_cm: {about: Self-reported height, from: WHD010 * 2.54, plausible: [95, 220]}
    reported_weight_kg: {about: Self-reported weight, from: WHD020 * 0.45359237, plausible: &kg [20, 350]}
    weight_1_year_ago_kg: {about: Self-reported weight a year ago, from: WHD050 * 0.45359237, plausible: *kg}
    weight_10_years_ago_kg:
      about: Self-reported weight ten years ago, from age 36
      from: {1999-2020: WHD110 * 0.45359237}
      skipped: RIDAGEYR < 36
      plausible: *kg
    weight_at_25_kg:
      about: Self-reported weight at 25, from age 27
      from: {1999-2020: WHD120 * 0.45359237}
      skipped: RIDAGEYR < 27
      plausible: *kg
    greatest_weight_kg:
      about: Self-reported greatest weight, from age 18
      from: {1999-2020: WHD140 * 0.45359237}
      skipped: RIDAGEYR < 18
      plausible: *kg
