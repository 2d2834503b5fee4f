# A column's unit is read from the end of its name.
years: years
kg: kg
g: g
cm: cm
kg_m2: kg/m²
g_cm2: g/cm²
mmhg: mmHg
per_min: per minute
per_day: per day
per_week: per week
per_year: per year
pct: "%"
fl: fL
pg: pg
1000_ul: 1000/µL
million_ul: million/µL
g_dl: g/dL
mg_dl: mg/dL
ug_dl: µg/dL
ng_dl: ng/dL
mg_l: mg/L
ng_l: ng/L
ng_ml: ng/mL
pg_ml: pg/mL
mg_g: mg/g
mmol_kg: mmol/kg
mmol_l: mmol/L
umol_l: µmol/L
nmol_l: nmol/L
u_l: U/L
uu_ml: µU/mL
miu_ml: mIU/mL
ml_min_1_73m2: mL/min/1.73 m²
z: standard deviations
