# Folates, methylmalonic acid and homocysteine, from routine tests. No release measured them all,
# so homocysteine is learnt in 2003-2004 and the folates in 2011-2012.
kind: transfer
source: nhanes
target: nhanes
inputs: clinical
panel: one_carbon
scale: log
train_releases: [2003-2004, 2011-2012]
test_releases: [2005-2006, 2013-2014]
outcomes: [all_cause, heart_disease, cancer]
