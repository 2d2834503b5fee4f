# The format of these files is described by the classes in ../mapping.py.

- files: DEMO
  weight: interview_weight
  modality: demographics
  codes:
    DMDEDUC2: [7, 9]
    DMDMARTL: [77, 99]
    DMDMARTZ: [77, 99]
  columns:
    age_years:
      about: Age at screening, top-coded at 85 until 2006 and at 80 since
      why: Studies see it capped at 80 in every release, with is_age_capped beside it.
      from: RIDAGEYR
      modality: clinical
      plausible: [0, 85]
      is_required: true
    sex:
      about: Sex
      from: RIAGENDR
      values: {1: male, 2: female}
      modality: clinical
      is_required: true
    ethnicity:
      about: Race and Hispanic origin, in the five groups that every release has
      why: Asian people are in `other`. Other Hispanic people were not oversampled before 2007.
      from: RIDRETH1
      values: {1: mexican_american, 2: other_hispanic, 3: white, 4: black, 5: other}
      modality: clinical
    income_poverty_ratio:
      about: Family income over the poverty guideline, top-coded at 5
      from: INDFMPIR
      modality: clinical
      plausible: [0, 5]
    ethnicity_with_asian:
      about: Race and Hispanic origin, with non-Hispanic Asian people apart
      from: {2011-: RIDRETH3}
      values: {1: mexican_american, 2: other_hispanic, 3: white, 4: black, 6: asian, 7: other}
    education:
      about: Highest level of education, from age 20
      from: DMDEDUC2
      values: {1: under_9th_grade, 2: some_high_school, 3: high_school, 4: some_college, 5: college}
      skipped: RIDAGEYR < 20
    marital_status:
      about: Marital status, from age 20
      why: >-
        Six levels became three in 2017-2020, so the six are merged alike. Until 2006 it was also
        asked of teenagers, who are left out.
      from:
        1999-2018: >-
          CASE WHEN RIDAGEYR < 20 THEN NULL WHEN DMDMARTL = 6 THEN 1
          WHEN DMDMARTL IN (3, 4) THEN 2 WHEN DMDMARTL = 5 THEN 3 ELSE DMDMARTL END
        2017-: DMDMARTZ
      values: {1: married_or_partnered, 2: widowed_divorced_or_separated, 3: never_married}
      skipped: RIDAGEYR < 20
    stratum:
      about: The masked variance stratum, unique across releases
      from: SDMVSTRA
      modality: design
      is_code: true
      is_required: true
    psu:
      about: The masked primary sampling unit within the stratum
      from: SDMVPSU
      modality: design
      is_code: true
      is_required: true

- files: DEMO
  modality: demographics
  columns:
    is_examined:
      about: Whether the person came to the examination, as well as being interviewed
      from: RIDSTATR
      values: {1: false, 2: true}
      is_required: true
    is_pregnant:
      about: Whether pregnant at the examination. To exclude, filter on `is_pregnant IS NOT TRUE`
      why: From 2007 it is published only for women of 20 to 44. Code 3 is "cannot be ascertained".
      from: NULLIF(RIDEXPRG, 3)
      values: {1: true, 2: false}
      skipped: RIDEXPRG IS NULL
