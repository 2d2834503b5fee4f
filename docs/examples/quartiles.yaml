# Quartiles of the first diastolic reading, from age 40 (the nhanesA vignette on weights).
cohorts:
  nhanes:
    kind: nhanes
    variables: {diastolic: BPXDI1}
    estimates:
      means:
        lower: {of: diastolic, statistic: p25, min_age: 40}
        middle: {of: diastolic, statistic: median, min_age: 40}
        upper: {of: diastolic, statistic: p75, min_age: 40}
