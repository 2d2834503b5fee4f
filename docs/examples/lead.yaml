# Percentiles and the geometric mean of blood lead, from age 1 (Healthy People 2030).
cohorts:
  nhanes:
    kind: nhanes
    variables: {lead: LBXBPB}
    estimates:
      means:
        lead_95: {of: lead, statistic: p95, min_age: 1}
        lead_gm: {of: lead, statistic: geometric_mean, min_age: 1}
