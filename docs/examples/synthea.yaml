# Health records in the layout of Synthea's CSV export. Each encounter with one of the chosen
# observations is a sample. Observations have LOINC codes, and conditions SNOMED CT codes.
cohorts:
  synthea:
    simulated: true
    id: ENCOUNTER
    person: PATIENT
    date: DATE
    birth_date: BIRTHDATE
    follow_up_until: 2024-12-31          # the day of the export
    modalities:
      person: {path: patients.csv, id: Id, per: person, columns: [GENDER]}
      tests:
        path: observations.csv
        keep: {CODE: [39156-5, 8480-6, 4548-4]}
        long: {name: CODE, value: VALUE, names: {39156-5: bmi, 8480-6: systolic, 4548-4: hba1c}}
        duplicates: last
    outcomes:
      death: {path: patients.csv, id: Id, per: person, date: DEATHDATE}
      conditions: {path: conditions.csv, id: PATIENT, date: START, code: CODE, codes: {diabetes: 44054006}}
studies:
  future: {kind: risk, cohort: synthea, inputs: tests, outcomes: diabetes, horizons: [5]}
