# A UK Biobank export. Only `participants` is required, and `biobank init` drafts the rest.
cohorts:
  ukb:
    kind: ukb
    participants: [baseline.csv, nmr.csv, first_occurrences.csv]
    hesin: hesin.txt
    hesin_diag: hesin_diag.txt
    death: death.txt
    death_cause: death_cause.txt
    follow_up_until: {england: 2022-10-31, scotland: 2022-08-31, wales: 2022-05-31}
    withdrawn: w12345_20250101.csv
    olink: olink_instance_0.csv
    fields:
      lifestyle: {sleep_hours: 1160, alcohol: 1558}
    categories: [alcohol]
    codes:
      coronary_heart_disease: [I20-I25]
      type_2_diabetes: [E11]
