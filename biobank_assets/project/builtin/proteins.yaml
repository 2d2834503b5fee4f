# Cardiac and kidney proteins from routine tests: learnt in 1999-2004, and carried into 2005-2018.
kind: transfer
source: nhanes
target: nhanes
inputs: clinical
panel: proteins
scale: log
methods: [mlp, clip, cca]
train_releases: [1999-2000, 2001-2002, 2003-2004]
releases: [2005-2006, 2007-2008, 2009-2010, 2011-2012, 2013-2014, 2015-2016, 2017-2018]
