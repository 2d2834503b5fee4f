# Use of prescription drugs by children and by older adults (NCHS Data Brief 334).
cohorts:
  nhanes:
    kind: nhanes
    variables: {prescribed: RXDUSE}
    estimates:
      conditions:
        children: {when: prescribed = 1, where: age_years < 12, min_age: 0}
        older: {when: prescribed = 1, min_age: 60}
