# Caffeine and its metabolites in urine, from routine tests.
kind: transfer
source: nhanes
target: nhanes
inputs: clinical
panel: caffeine
scale: log
train_releases: [2009-2010, 2011-2012]
test_releases: [2013-2014]
outcomes: [all_cause, heart_disease, cancer]
