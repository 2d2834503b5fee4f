# Serum carotenoids and vitamins A and E, from routine tests.
kind: transfer
source: nhanes
target: nhanes
inputs: clinical
panel: carotenoids
scale: log
train_releases: [2005-2006]
test_releases: [2003-2004, 2017-2018]
outcomes: [all_cause, heart_disease, cancer]
