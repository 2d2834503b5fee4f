# Each open cohort of the reference data, with paths that start at its folder.
race_sepsis:
  id: studyid
  modalities:
    clinical: {path: RACE_Demographics.csv.gz, rename: {Calculated.T0.SOFA.Value: sofa}, columns: [Age, Sex, sofa, dose]}
    nmr: {path: raw_nmr.csv.gz, exclude: t0nmronly}
    acylcarnitines: {path: raw_ac.csv.gz, exclude: timepoint}
  outcomes:
    death: {path: RACE_Demographics.csv.gz, time: survivaldays, unit: days, censored_at: 365}
race_sepsis/visits:
  id: studyid
  visit: {column: Timepoint, pattern: '\d+'}
  visit_unit: hours
  modalities:
    clinical: {path: RACE_Demographics.csv.gz, columns: [Age, Sex]}
    acylcarnitines: {path: RACE_combined.csv.gz, matching: '^C\d'}
    cytokines: {path: RACE_CytokineData.csv.gz, matching: '^(IL-|TNF|ANG2|Fractalkine)'}
  outcomes:
    death: {path: RACE_Demographics.csv.gz, time: survivaldays, unit: days, censored_at: 365}
su_covid:
  id: sample_id
  person: {column: sample_id, pattern: '^[^-]+'}
  modalities:
    metabolome: {path: Su_COVID19_Plasma_Metabolomic.csv.gz, exclude: Healthy donor sample or COVID19 sample}
    proteins: {path: Su_COVID19_Plasma_Proteomics.csv.gz, exclude: Healthy donor sample or COVID19 sample}
  labels:
    severity: {path: Su_COVID19_Plasma_Proteomics.csv.gz, column: Who Ordinal Scale}
ccle:
  id: CCLE_ID
  modalities:
    metabolome: {path: CCLE_metabolomics_20190502.csv.gz, exclude: DepMap_ID}
    proteins: {path: CCLE_RPPA_20181003.csv.gz}
  labels:
    tissue: {path: CCLE_metabolomics_20190502.csv.gz, column: CCLE_ID, pattern: '_(.+)'}
qmdiab:
  id: sample_id
  enriched: true
  modalities:
    clinical: {path: qmdiab_clin.csv.gz}
    plasma: {path: qmdiab_plasma.csv.gz}
    urine: {path: qmdiab_urine.csv.gz, exclude: [AGE, GENDER, BMI, ETH, T2D]}
  labels:
    diabetes: {path: qmdiab_clin.csv.gz, column: Diabetes}
lung_adc/training:
  id: Sample name
  enriched: true
  samples: {path: sample_factors_training.txt.gz, keep: {Organ: Plasma}}
  modalities:
    clinical: {path: sample_factors_training.txt.gz, columns: [Gender, Smoker]}
    metabolome: {path: sample_metabolites_training_excol_fix.csv.gz, samples: columns}
  labels:
    cancer:
      path: sample_factors_training.txt.gz
      column: Cancer status
      recode: {Adenocarcinoma: 1, Adenocarcnoma: 1, Adenosquamous: 1, Healthy: 0}
lung_adc/test:
  id: Sample_name
  enriched: true
  samples: {path: sample_factors_test.txt.gz, keep: {Organ: Plasma}}
  modalities:
    clinical: {path: sample_factors_test.txt.gz, columns: [Gender, Smoker], rename: {Smoking_Status: Smoker}}
    metabolome: {path: sample_metabolites_test.txt.gz, samples: columns}
  labels:
    cancer: {path: sample_factors_test.txt.gz, column: Health_State, recode: {Adenocarcinoma: 1, Healthy: 0}}
franzosa_ibd/us:
  id: X
  enriched: true
  modalities:
    clinical: {path: FranzosaE_2019_CuratedMetadata.csv.gz, columns: Age}
    metabolome: {path: FranzosaE_2019_CuratedMetabolome.csv.gz}
    species: {path: FranzosaE_2019_CuratedSpeciesProfile.csv.gz, values: counts}
  labels:
    diagnosis: {path: FranzosaE_2019_CuratedMetadata.csv.gz, column: diseaseCat}
franzosa_ibd/dutch:
  id: X
  enriched: true
  modalities:
    clinical: {path: FranzosaE_2019_Validation_CuratedMetadata.csv.gz, columns: Age}
    metabolome: {path: FranzosaE_2019_Validation_CuratedMetabolome.csv.gz}
    species: {path: FranzosaE_2019_Validation_CuratedSpeciesProfile.csv.gz, values: counts}
  labels:
    diagnosis: {path: FranzosaE_2019_Validation_CuratedMetadata.csv.gz, column: diseaseCat}
jacobs_ibd:
  id: Sample
  enriched: true
  modalities:
    clinical: {path: metadata.tsv.gz, columns: [Age, Gender]}
    genera: {path: genera.counts.tsv.gz, values: counts}
    metabolome: {path: mtb.tsv.gz}
  labels:
    diagnosis: {path: metadata.tsv.gz, column: Study.Group}
    family: {path: metadata.tsv.gz, column: Family_ID}
pharmahacks_2022:
  id: sample
  modalities:
    gut: {path: DEB_strictfiltered_training.csv.gz, samples: columns, values: counts}
  labels:
    disease: {path: labels_reconstructed.csv.gz, column: disease}
metaml_stool:
  id: [dataset_name, sampleID]
  person: subjectID
  modalities:
    clinical: {path: abundance_stoolsubset.txt.gz, samples: columns, columns: [age, gender, bmi], missing: nd}
    species: {path: abundance_stoolsubset.txt.gz, samples: columns, matching: 's__[^|]+$', values: counts}
  labels:
    disease: {path: abundance_stoolsubset.txt.gz, samples: columns, column: disease}
    dataset: {path: abundance_stoolsubset.txt.gz, samples: columns, column: dataset_name}
nightingale_simulated:
  id: id
  simulated: true
  modalities:
    clinical: {path: df_demo_metabolic_data.csv.gz, columns: [baseline_age, gender, BMI]}
    nmr: {path: df_demo_metabolic_data.csv.gz, vendor: nightingale}
  outcomes:
    diabetes: {path: df_demo_metabolic_data.csv.gz, age: age_at_diabetes, event: incident_diabetes}
olink_synthetic:
  id: SampleID
  person: Subject
  visit: Time
  visit_order: [Baseline, Week.6, Week.12]
  simulated: true
  modalities:
    proteins: {path: npx_data1.csv.gz, vendor: olink}
  labels:
    treatment: {path: npx_data1.csv.gz, column: Treatment}
