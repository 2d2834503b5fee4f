# The TCGA Pan-Cancer Clinical Data Resource: late stage and survival in adrenocortical carcinoma.
cohorts:
  tcga: {kind: tcga_cdr, path: TCGA-CDR-SupplementalTableS1.xlsx}
studies:
  stage: {kind: survival, cohort: tcga, outcomes: OS, exposures: is_late_stage, where: "cancer_type = 'ACC'"}
