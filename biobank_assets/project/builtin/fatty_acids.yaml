# Fatty acids from routine tests. They were measured in serum, but in 2003-2004 in plasma.
kind: transfer
source: nhanes
target: nhanes
inputs: clinical
panel: fatty_acids
scale: log
train_releases: [2011-2012]
test_releases: [2013-2014, 2003-2004]
checks:
  leave_out: [waist_cm, height_cm, systolic_bp_mmhg, hdl_cholesterol_mg_dl, uric_acid_mg_dl]
  unseen: [total_fat_pct, trunk_fat_g, total_lean_g, bone_density_g_cm2]
learning_curves: true
