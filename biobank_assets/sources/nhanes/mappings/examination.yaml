- files: BMX
  modality: clinical
  columns:
    bmi_kg_m2:
      about: Body mass index, to one decimal
      from: BMXBMI
      plausible: [10, 135]
      bridges:
        - in: 1999-2010
          apply: FLOOR(x * 10 + 0.500001) / 10
          why: Two decimals became one in 2011. NCHS rounds half up before it classifies obesity.
    weight_kg: {about: Measured weight, from: BMXWT, plausible: [2, 380]}
    height_cm: {about: Standing height, from: BMXHT, plausible: [70, 215]}
    waist_cm: {about: Waist circumference, from: BMXWAIST, plausible: [30, 200]}

- files: {1999-2018: BPX, 2017-: BPXO}
  modality: clinical
  why: >-
    Mercury readings until 2018, oscillometric since, with no bridge. 2017-2018 has both, and NCHS
    reports the mercury ones.
  columns:
    systolic_bp_mmhg:
      about: Systolic blood pressure, the mean of the available readings
      from: {1999-2018: [BPXSY1, BPXSY2, BPXSY3, BPXSY4], 2017-: [BPXOSY1, BPXOSY2, BPXOSY3]}
      plausible: [50, 280]
    diastolic_bp_mmhg:
      about: Diastolic blood pressure, the mean of the available readings above zero
      why: Zero means that sounds were heard all the way down, and is not a pressure.
      from:
        1999-2018: ["NULLIF(BPXDI1, 0)", "NULLIF(BPXDI2, 0)", "NULLIF(BPXDI3, 0)", "NULLIF(BPXDI4, 0)"]
        2017-: [BPXODI1, BPXODI2, BPXODI3]
      plausible: [10, 160]
    pulse_per_min:
      about: Resting pulse
      from: {1999-2018: "NULLIF(BPXPLS, 0)", 2017-: [BPXOPLS1, BPXOPLS2, BPXOPLS3]}
      plausible: [30, 230]

- files: {2011-2018: DXX}
  modality: dxa
  why: >-
    Whole-body scans at ages 8 to 59. Those of 1999-2006 come as five imputations a person, which
    one row cannot hold without understating the variance, and are left out.
  columns:
    total_fat_g: {about: Total fat mass, from: DXDTOFAT, plausible: [2000, 150000]}
    total_fat_pct: {about: Fat as a share of total mass, from: DXDTOPF, plausible: [5, 70]}
    total_lean_g: {about: Total lean mass without bone, from: DXDTOLE, plausible: [9000, 130000]}
    trunk_fat_g: {about: Trunk fat mass, from: DXXTRFAT, plausible: [500, 80000]}
    trunk_fat_pct: {about: Fat as a share of trunk mass, from: DXDTRPF, plausible: [5, 70]}
    trunk_lean_g: {about: Trunk lean mass without bone, from: DXDTRLE, plausible: [3000, 70000]}
    arm_fat_g: {about: Fat mass of both arms, from: DXXLAFAT + DXXRAFAT, plausible: [150, 25000]}
    arm_lean_g: {about: Lean mass of both arms without bone, from: DXDLALE + DXDRALE, plausible: [600, 20000]}
    leg_fat_g: {about: Fat mass of both legs, from: DXXLLFAT + DXXRLFAT, plausible: [800, 60000]}
    leg_lean_g: {about: Lean mass of both legs without bone, from: DXDLLLE + DXDRLLE, plausible: [2000, 45000]}
    bone_mineral_content_g: {about: Total bone mineral content, from: DXDTOBMC, plausible: [400, 6000]}
    bone_density_g_cm2: {about: Total bone mineral density, from: DXDTOBMD, plausible: [0.4, 2.5]}
    lumbar_spine_density_g_cm2: {about: Bone mineral density of the lumbar spine, from: DXXLSBMD, plausible: [0.3, 2.5]}
    pelvis_density_g_cm2: {about: Bone mineral density of the pelvis, from: DXXPEBMD, plausible: [0.3, 3]}
