# Impaired fasting glucose in 1999-2002 (Cowie et al., Diabetes Care 2006).
cohorts:
  nhanes:
    kind: nhanes
    estimates:
      periods: {1999-2002: 1999-2002}
      conditions:
        impaired:
          when: fasting_glucose_mg_dl >= 100 AND fasting_glucose_mg_dl < 126 AND NOT has_diagnosed_diabetes
          where: >-
            is_pregnant IS NOT TRUE AND fasting_glucose_mg_dl IS NOT NULL
            AND has_diagnosed_diabetes IS NOT NULL
