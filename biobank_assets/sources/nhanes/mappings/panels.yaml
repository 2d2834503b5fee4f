# Panels. Each window ends at a round number at least twice the highest value of 1999-2020.
# A value below detection is CDC's fill, mostly the limit over √2, and is flagged.

- files: {2003-2004: SSFA, 2011-2014: FAS}
  modality: fatty_acids
  why: >-
    Stored plasma of fasting adults in 2003-2004, without detection flags; serum from age 3 in
    2011-2014. No equation joins plasma to serum.
  columns:
    capric_acid_umol_l:
      about: Capric acid, 10:0
      from: {2011-: LBXCAP}
      below_detection: {2011-: LBDCAPLC = 1}
      plausible: [0, 500]
    lauric_acid_umol_l:
      about: Lauric acid, 12:0
      from: {2011-: LBXLAR}
      below_detection: {2011-: LBDLARLC = 1}
      plausible: [0, 2000]
    myristic_acid_umol_l:
      about: Myristic acid, 14:0
      from: {2003-2004: SSMR1_N, 2011-: LBXMR1}
      below_detection: {2011-: LBDMR1LC = 1}
      plausible: [0, 5000]
    pentadecanoic_acid_umol_l:
      about: Pentadecanoic acid, 15:0
      from: {2011-: LBXPEN}
      below_detection: {2011-: LBDPENLC = 1}
      plausible: [0, 500]
    palmitic_acid_umol_l:
      about: Palmitic acid, 16:0
      from: {2003-2004: SSPM1_N, 2011-: LBXPM1}
      below_detection: {2011-: LBDPM1LC = 1}
      plausible: [0, 50000]
    margaric_acid_umol_l:
      about: Margaric acid, 17:0
      from: {2011-: LBXMRG}
      below_detection: {2011-: LBDMRGLC = 1}
      plausible: [0, 1000]
    stearic_acid_umol_l:
      about: Stearic acid, 18:0
      from: {2003-2004: SSST1_N, 2011-: LBXST1}
      below_detection: {2011-: LBDST1LC = 1}
      plausible: [0, 10000]
    arachidic_acid_umol_l:
      about: Arachidic acid, 20:0
      from: {2003-2004: SSAR1_N, 2011-: LBXAR1}
      below_detection: {2011-: LBDAR1LC = 1}
      plausible: [0, 500]
    docosanoic_acid_umol_l:
      about: Docosanoic acid, 22:0
      from: {2003-2004: SSDA1_N, 2011-: LBXDA1}
      below_detection: {2011-: LBDDA1LC = 1}
      plausible: [0, 500]
    tricosanoic_acid_umol_l:
      about: Tricosanoic acid, 23:0
      from: {2011-: LBXTSA}
      below_detection: {2011-: LBDTSALC = 1}
      plausible: [0, 500]
    lignoceric_acid_umol_l:
      about: Lignoceric acid, 24:0
      from: {2003-2004: SSLG1_N, 2011-: LBXLG1}
      below_detection: {2011-: LBDLG1LC = 1}
      plausible: [0, 500]
    myristoleic_acid_umol_l:
      about: Myristoleic acid, 14:1n-5
      from: {2003-2004: SSML1_N, 2011-: LBXML1}
      below_detection: {2011-: LBDML1LC = 1}
      plausible: [0, 500]
    palmitoleic_acid_umol_l:
      about: Palmitoleic acid, 16:1n-7
      from: {2003-2004: SSPL1_N, 2011-: LBXPL1}
      below_detection: {2011-: LBDPL1LC = 1}
      plausible: [0, 10000]
    cis_vaccenic_acid_umol_l:
      about: Cis-vaccenic acid, 18:1n-7
      from: {2003-2004: SSVC1_N, 2011-: LBXVC1}
      below_detection: {2011-: LBDVC1LC = 1}
      plausible: [0, 5000]
    oleic_acid_umol_l:
      about: Oleic acid, 18:1n-9
      from: {2003-2004: SSOL1_N, 2011-: LBXOL1}
      below_detection: {2011-: LBDOL1LC = 1}
      plausible: [0, 50000]
    eicosenoic_acid_umol_l:
      about: Eicosenoic acid, 20:1n-9
      from: {2003-2004: SSEN1_N, 2011-: LBXEN1}
      below_detection: {2011-: LBDEN1LC = 1}
      plausible: [0, 2000]
    docosenoic_acid_umol_l:
      about: Docosenoic acid, 22:1n-9
      from: {2003-2004: SSDE1_N}
      plausible: [0, 100]
    nervonic_acid_umol_l:
      about: Nervonic acid, 24:1n-9
      from: {2003-2004: SSNR1_N, 2011-: LBXNR1}
      below_detection: {2011-: LBDNR1LC = 1}
      plausible: [0, 1000]
    linoleic_acid_umol_l:
      about: Linoleic acid, 18:2n-6
      from: {2003-2004: SSLNA_N, 2011-: LBXLNA}
      below_detection: {2011-: LBDLNALC = 1}
      plausible: [0, 50000]
    alpha_linolenic_acid_umol_l:
      about: Alpha-linolenic acid, 18:3n-3
      from: {2003-2004: SSALN_N, 2011-: LBXALN}
      below_detection: {2011-: LBDALNLC = 1}
      plausible: [0, 2000]
    gamma_linolenic_acid_umol_l:
      about: Gamma-linolenic acid, 18:3n-6
      from: {2003-2004: SSGLA_N, 2011-: LBXGLA}
      below_detection: {2011-: LBDGLALC = 1}
      plausible: [0, 1000]
    stearidonic_acid_umol_l:
      about: Stearidonic acid, 18:4n-3
      from: {2011-: LBXSD1}
      below_detection: {2011-: LBDSD1LC = 1}
      plausible: [0, 500]
    eicosadienoic_acid_umol_l:
      about: Eicosadienoic acid, 20:2n-6
      from: {2003-2004: SSED1_N, 2011-: LBXED1}
      below_detection: {2011-: LBDED1LC = 1}
      plausible: [0, 1000]
    dihomo_gamma_linolenic_acid_umol_l:
      about: Dihomo-gamma-linolenic acid, 20:3n-6
      from: {2003-2004: SSHGL_N, 2011-: LBXHGL}
      below_detection: {2011-: LBDHGLLC = 1}
      plausible: [0, 2000]
    eicosatrienoic_acid_umol_l:
      about: Eicosatrienoic acid, 20:3n-9
      from: {2011-: LBXET1}
      below_detection: {2011-: LBDET1LC = 1}
      plausible: [0, 200]
    arachidonic_acid_umol_l:
      about: Arachidonic acid, 20:4n-6
      from: {2003-2004: SSARA_N, 2011-: LBXARA}
      below_detection: {2011-: LBDARALC = 1}
      plausible: [0, 10000]
    eicosapentaenoic_acid_umol_l:
      about: Eicosapentaenoic acid, 20:5n-3
      from: {2003-2004: SSEPA_N, 2011-: LBXEPA}
      below_detection: {2011-: LBDEPALC = 1}
      plausible: [0, 5000]
    docosatetraenoic_acid_umol_l:
      about: Docosatetraenoic acid, 22:4n-6
      from: {2003-2004: SSDTA_N, 2011-: LBXDTA}
      below_detection: {2011-: LBDDTALC = 1}
      plausible: [0, 500]
    docosapentaenoic_n3_acid_umol_l:
      about: Docosapentaenoic acid, 22:5n-3
      from: {2003-2004: SSDP3_N, 2011-: LBXDP3}
      below_detection: {2011-: LBDDP3LC = 1}
      plausible: [0, 500]
    docosapentaenoic_n6_acid_umol_l:
      about: Docosapentaenoic acid, 22:5n-6
      from: {2003-2004: SSDP6_N, 2011-: LBXDP6}
      below_detection: {2011-: LBDDP6LC = 1}
      plausible: [0, 500]
    docosahexaenoic_acid_umol_l:
      about: Docosahexaenoic acid, 22:6n-3
      from: {2003-2004: SSDHA_N, 2011-: LBXDHA}
      below_detection: {2011-: LBDDHALC = 1}
      plausible: [0, 2000]

- files: {1999-2000: TFA_A, 2009-2010: TFA}
  modality: trans_fats
  columns:
    palmitelaidic_acid_umol_l:
      about: Plasma palmitelaidic acid, trans-9 16:1
      from: LBXHDT
      below_detection: LBDHDTLC = 1
      plausible: [0, 100]
    elaidic_acid_umol_l:
      about: Plasma elaidic acid, trans-9 18:1
      from: LBXOD9
      below_detection: LBDOD9LC = 1
      plausible: [0, 500]
    trans_vaccenic_acid_umol_l:
      about: Plasma trans-vaccenic acid, trans-11 18:1
      from: LBXOD1
      below_detection: LBDOD1LC = 1
      plausible: [0, 1000]
    linolelaidic_acid_umol_l:
      about: Plasma linolelaidic acid, trans-9 trans-12 18:2
      from: LBXOTT
      below_detection: LBDOTTLC = 1
      plausible: [0, 50]

- files: {1999-2000: LAB06, 2001-2002: L06VIT, 2003-2004: L45VIT, 2005-2006: VITAEC, 2017-2018: VITAEC}
  modality: carotenoids
  why: 1999-2000 has vitamins A and E only. Only 2017-2018 has detection flags.
  columns:
    alpha_carotene_ug_dl:
      about: Alpha-carotene
      from: {2001-: LBXALC}
      below_detection: {2017-: LBDALCLC = 1}
      plausible: [0, 500]
      bridges:
        - &craft
          in: 2003-2004
          apply: 0.9837 * x + 0.2137
          back: (x - 0.2137) / 0.9837
          least: 0.1
          why: >-
            CDC's combined equation from the contract laboratory of 2003-2004 to its own, and the
            inverse.
    trans_beta_carotene_ug_dl:
      about: Trans-beta-carotene
      from: {2001-: LBXBEC}
      below_detection: {2017-: LBDBECLC = 1}
      plausible: [0, 1000]
      bridges: [{<<: *craft, apply: 1.0339 * x + 0.8812, back: (x - 0.8812) / 1.0339}]
    cis_beta_carotene_ug_dl:
      about: Cis-beta-carotene
      from: {2001-: LBXCBC}
      below_detection: {2017-: LBDCBCLC = 1}
      plausible: [0, 50]
      bridges: [{<<: *craft, apply: 0.7232 * x + 0.0879, back: (x - 0.0879) / 0.7232}]
    beta_cryptoxanthin_ug_dl:
      about: Beta-cryptoxanthin
      from: {2001-: LBXCRY}
      below_detection: {2017-: LBDCRYLC = 1}
      plausible: [0, 1000]
      bridges: [{<<: *craft, apply: 1.0958 * x - 0.0542, back: (x + 0.0542) / 1.0958}]
    lutein_zeaxanthin_ug_dl:
      about: Lutein and zeaxanthin
      from: {2001-: LBXLUZ}
      below_detection: {2017-: LBDLUZLC = 1}
      plausible: [0, 1000]
      bridges: [{<<: *craft, apply: 1.0641 * x - 1.2402, back: (x + 1.2402) / 1.0641}]
    trans_lycopene_ug_dl:
      about: Trans-lycopene
      from: {2001-: LBXLYC}
      below_detection: {2017-: LBDLYCLC = 1}
      plausible: [0, 500]
      bridges: [{<<: *craft, apply: 1.0852 * x - 0.0681, back: (x + 0.0681) / 1.0852}]
    total_lycopene_ug_dl:
      about: Cis- and trans-lycopene
      from: {2003-: LBXLCC, 2005-2006: LBDTLY}
      below_detection: {2017-: LBDLCCLC = 1}
      plausible: [0, 500]
    retinol_ug_dl:
      about: Retinol, vitamin A
      from: LBXVIA
      below_detection: {2017-: LBDVIALC = 1}
      plausible: [0, 1000]
      bridges: [{<<: *craft, apply: 0.9805 * x - 1.0069, back: (x + 1.0069) / 0.9805}]
    retinyl_palmitate_ug_dl:
      about: Retinyl palmitate
      from: LBXRPL
      below_detection: {2017-: LBDRPLLC = 1}
      plausible: [0, 200]
      bridges: [{<<: *craft, apply: 0.8227 * x + 0.99, back: (x - 0.99) / 0.8227}]
    retinyl_stearate_ug_dl:
      about: Retinyl stearate
      from: LBXRST
      below_detection: {2017-: LBDRSTLC = 1}
      plausible: [0, 100]
      bridges: [{<<: *craft, apply: 0.7881 * x + 0.0711, back: (x - 0.0711) / 0.7881}]
    alpha_tocopherol_ug_dl:
      about: Alpha-tocopherol, vitamin E
      from: {1999-: LBXVIE, 2003-2004: LBXATC}
      below_detection: {2017-: LBDVIELC = 1}
      plausible: [0, 50000]
      bridges: [{<<: *craft, apply: 0.9397 * x + 1.649, back: (x - 1.649) / 0.9397}]
    gamma_tocopherol_ug_dl:
      about: Gamma-tocopherol
      from: LBXGTC
      below_detection: {2017-: LBDGTCLC = 1}
      plausible: [0, 10000]
      bridges: [{<<: *craft, apply: 1.029 * x - 6.287, back: (x + 6.287) / 1.029}]

- files: {2001-2018: VID, 2021-: VID}
  modality: vitamin_d
  why: >-
    For 2001-2006, CDC publishes its immunoassay results already converted to the scale of mass
    spectrometry.
  columns:
    vitamin_d_nmol_l:
      about: 25-hydroxyvitamin D2 and D3
      from: {2001-2006: LBDVIDMS, 2007-: LBXVIDMS}
      below_detection: {2007-: LBDVIDLC = 1}
      plausible: [0, 1000]
    vitamin_d2_nmol_l:
      about: 25-hydroxyvitamin D2
      from: {2007-: LBXVD2MS}
      below_detection: LBDVD2LC = 1
      plausible: [0, 1000]
    vitamin_d3_nmol_l:
      about: 25-hydroxyvitamin D3
      from: {2007-: LBXVD3MS}
      below_detection: LBDVD3LC = 1
      plausible: [0, 1000]
    epi_vitamin_d3_nmol_l:
      about: 3-epi-25-hydroxyvitamin D3
      from: {2007-: LBXVE3MS}
      below_detection: LBDVE3LC = 1
      plausible: [0, 200]

- files: {2007-2008: FOLFMS, 2011-: FOLFMS}
  modality: one_carbon
  columns:
    methyltetrahydrofolate_nmol_l:
      about: Serum 5-methyltetrahydrofolate
      from: LBXSF1SI
      below_detection: LBDSF1LC = 1
      plausible: [0, 5000]
    folic_acid_nmol_l:
      about: Serum unmetabolised folic acid
      from: LBXSF2SI
      below_detection: LBDSF2LC = 1
      plausible: [0, 5000]
    formyltetrahydrofolate_nmol_l:
      about: Serum 5-formyltetrahydrofolate
      from: {2011-: LBXSF3SI}
      below_detection: LBDSF3LC = 1
      plausible: [0, 1000]
    tetrahydrofolate_nmol_l:
      about: Serum tetrahydrofolate
      from: {2011-: LBXSF4SI}
      below_detection: LBDSF4LC = 1
      plausible: [0, 100]
    methenyltetrahydrofolate_nmol_l:
      about: Serum 5,10-methenyltetrahydrofolate
      from: {2011-: LBXSF5SI}
      below_detection: LBDSF5LC = 1
      plausible: [0, 100]
    mefox_nmol_l:
      about: Serum MeFox, an oxidation product of 5-methyltetrahydrofolate
      from: {2011-: LBXSF6SI}
      below_detection: LBDSF6LC = 1
      plausible: [0, 200]
    total_folate_nmol_l:
      about: Serum total folate, the sum of its forms without MeFox
      from: {2011-: LBDFOTSI}
      plausible: [0, 5000]

- files: {1999-2000: LAB06, 2001-2002: L06, 2003-2004: L06MH, 2011-2014: MMA}
  modality: one_carbon
  columns:
    methylmalonic_acid_nmol_l:
      about: Methylmalonic acid
      why: Plasma in µmol/L until 2004; serum in nmol/L from 2011.
      from: {1999-2004: LBXMMA * 1000, 2011-: LBXMMASI}
      below_detection: {2011-: LBDMMALC = 1}
      plausible: [0, 100000]

- files: {1999-2000: LAB06, 2001-2002: L06, 2003-2004: L06MH, 2005-2006: HCY}
  modality: one_carbon
  columns:
    homocysteine_umol_l:
      about: Plasma total homocysteine
      from: {1999-: LBXHCY, 2001-2002: LBDHCY}
      plausible: [0, 500]
      bridges:
        - in: 1999-2000
          apply: POW(10, 0.983 * LOG10(x) + 0.0418)
          back: POW(10, (LOG10(x) - 0.0418) / 0.983)
          why: CDC's equation from the IMX analyser to the AxSym, and its inverse.

- files: {1999-2000: SSCAFE_A, 2001-2002: SSCAFE, 2009-2014: CAFE}
  modality: caffeine
  why: Spot urine, not corrected for dilution; stored specimens in 1999-2002.
  columns:
    caffeine_umol_l:
      about: Urine caffeine
      from: {1999-2002: SSMX7, 2009-: URXMX7}
      below_detection: {1999-2002: SSMX7LC = 1, 2009-: URDMX7LC = 1}
      plausible: [0, 500]
      bridges:
        - &caffeine
          in: 2009-2010
          apply: 1.045 * x + 0.026
          back: 0.957 * x - 0.025
          least: 0.0021
          why: CDC's equations between the instrument of 2009-2010 and that of the other releases.
    paraxanthine_umol_l:
      about: Urine paraxanthine
      from: {1999-2002: SSMX5, 2009-: URXMX5}
      below_detection: {1999-2002: SSMX5LC = 1, 2009-: URDMX5LC = 1}
      plausible: [0, 1000]
      bridges: [{<<: *caffeine, apply: 1.029 * x - 0.006, back: 0.972 * x + 0.006, least: 0.0042}]
    theobromine_umol_l:
      about: Urine theobromine
      from: {1999-2002: SSMX6, 2009-: URXMX6}
      below_detection: {1999-2002: SSMX6LC = 1, 2009-: URDMX6LC = 1}
      plausible: [0, 2000]
      bridges: [{<<: *caffeine, apply: 1.019 * x - 0.026, back: 0.981 * x + 0.025, least: 0.0028}]
    theophylline_umol_l:
      about: Urine theophylline
      from: {1999-2002: SSMX4, 2009-: URXMX4}
      below_detection: {1999-2002: SSMX4LC = 1, 2009-: URDMX4LC = 1}
      plausible: [0, 2000]
      bridges: [{<<: *caffeine, apply: 1.036 * x + 0.005, back: 0.965 * x - 0.005, least: 0.0071}]
    methylxanthine_1_umol_l:
      about: Urine 1-methylxanthine
      from: {1999-2002: SSMX1, 2009-: URXMX1}
      below_detection: {1999-2002: SSMX1LC = 1, 2009-: URDMX1LC = 1}
      plausible: [0, 5000]
      bridges: [{<<: *caffeine, apply: 1.021 * x - 0.025, back: 0.979 * x + 0.025, least: 0.021}]
    methylxanthine_3_umol_l:
      about: Urine 3-methylxanthine
      from: {1999-2002: SSMX2, 2009-: URXMX2}
      below_detection: {1999-2002: SSMX2LC = 1, 2009-: URDMX2LC = 1}
      plausible: [0, 5000]
      bridges: [{<<: *caffeine, apply: 1.134 * x - 0.005, back: 0.882 * x + 0.005, least: 0.028}]
    methylxanthine_7_umol_l:
      about: Urine 7-methylxanthine
      from: {1999-2002: SSMX3, 2009-: URXMX3}
      below_detection: {1999-2002: SSMX3LC = 1, 2009-: URDMX3LC = 1}
      plausible: [0, 5000]
      bridges: [{<<: *caffeine, apply: 1.183 * x + 0.203, back: 0.846 * x - 0.172, least: 0.014}]
    methyluric_acid_1_umol_l:
      about: Urine 1-methyluric acid
      from: {1999-2002: SSMU1, 2009-: URXMU1}
      below_detection: {1999-2002: SSMU1LC = 1, 2009-: URDMU1LC = 1}
      plausible: [0, 10000]
    methyluric_acid_3_umol_l:
      about: Urine 3-methyluric acid
      from: {2009-: URXMU2}
      below_detection: {2009-: URDMU2LC = 1}
      plausible: [0, 100]
      bridges: [{<<: *caffeine, apply: 1.119 * x - 0.013, back: 0.894 * x + 0.012, least: 0.071}]
    methyluric_acid_7_umol_l:
      about: Urine 7-methyluric acid
      from: {1999-2002: SSMU3, 2009-: URXMU3}
      below_detection: {1999-2002: SSMU3LC = 1, 2009-: URDMU3LC = 1}
      plausible: [0, 2000]
      bridges: [{<<: *caffeine, apply: 1.023 * x + 0.003, back: 0.978 * x - 0.003, least: 0.028}]
    dimethyluric_acid_1_3_umol_l:
      about: Urine 1,3-dimethyluric acid
      from: {1999-2002: SSMU4, 2009-: URXMU4}
      below_detection: {1999-2002: SSMU4LC = 1, 2009-: URDMU4LC = 1}
      plausible: [0, 5000]
      bridges: [{<<: *caffeine, apply: 0.980 * x - 0.012, back: 1.020 * x + 0.012, least: 0.014}]
    dimethyluric_acid_1_7_umol_l:
      about: Urine 1,7-dimethyluric acid
      from: {1999-2002: SSMU5, 2009-: URXMU5}
      below_detection: {1999-2002: SSMU5LC = 1, 2009-: URDMU5LC = 1}
      plausible: [0, 5000]
      bridges: [{<<: *caffeine, apply: 1.014 * x - 0.002, back: 0.986 * x + 0.002, least: 0.014}]
    dimethyluric_acid_3_7_umol_l:
      about: Urine 3,7-dimethyluric acid
      from: {1999-2002: SSMU6, 2009-: URXMU6}
      below_detection: {1999-2002: SSMU6LC = 1, 2009-: URDMU6LC = 1}
      plausible: [0, 200]
    trimethyluric_acid_1_3_7_umol_l:
      about: Urine 1,3,7-trimethyluric acid
      from: {1999-2002: SSMU7, 2009-: URXMU7}
      below_detection: {1999-2002: SSMU7LC = 1, 2009-: URDMU7LC = 1}
      plausible: [0, 200]
      bridges: [{<<: *caffeine, apply: 1.033 * x - 0.002, back: 0.968 * x + 0.002, least: 0.0035}]
    aamu_umol_l:
      about: Urine 5-acetylamino-6-amino-3-methyluracil
      from: {1999-2002: SSAMU, 2009-: URXAMU}
      below_detection: {1999-2002: SSAMULC = 1, 2009-: URDAMULC = 1}
      plausible: [0, 10000]
      bridges: [{<<: *caffeine, apply: 0.976 * x + 2.116, back: 1.025 * x - 2.168, least: 0.071}]

- files: {2011-: TST, 2017-2018: SSTST}
  modality: hormones
  why: 2017-2018 was assayed in stored sera. Testosterone was not published for 2017-2020.
  columns:
    testosterone_ng_dl:
      about: Total testosterone
      from: {2011-2016: LBXTST, 2021-: LBXTST}
      below_detection: {2013-: LBDTSTLC = 1}
      plausible: [0, 10000]
      bridges:
        - in: 1999-2012
          apply: 1.021 * x + 0.182
          back: 0.979 * x - 0.178
          why: CDC's equations between 2011-2012 and 2013 onward.
    estradiol_pg_ml:
      about: Estradiol
      from: {2013-: LBXEST, 2017-2018: SSTEST}
      below_detection: {2013-: LBDESTLC = 1, 2017-2018: SSTESTLC = 1}
      plausible: [0, 50000]
    shbg_nmol_l:
      about: Sex hormone-binding globulin
      from: {2013-: LBXSHBG, 2017-2018: SSTSHBG}
      below_detection: {2013-: LBDSHGLC = 1, 2017-2018: SSTSHGLC = 1}
      plausible: [0, 5000]
    hydroxyprogesterone_ng_dl:
      about: 17α-hydroxyprogesterone
      from: {2017-2018: SST17H, 2017-: LBX17H}
      below_detection: {2017-2018: SST17HLC = 1, 2017-: LBD17HLC = 1}
      plausible: [0, 5000]
    androstenedione_ng_dl:
      about: Androstenedione
      from: {2017-2018: SSTAND, 2017-: LBXAND}
      below_detection: {2017-2018: SSTANDLC = 1, 2017-: LBDANDLC = 1}
      plausible: [0, 2000]
    anti_mullerian_hormone_ng_ml:
      about: Anti-Müllerian hormone; in women alone in 2017-2020
      from: {2017-2018: SSTAMH, 2017-: LBXAMH}
      below_detection: {2017-2018: SSTAMHLC = 1, 2017-: LBDAMHLC = 1}
      plausible: [0, 100]
    estrone_ng_dl:
      about: Estrone
      from: {2017-2018: SSTESO, 2017-: LBXESO}
      below_detection: {2017-2018: SSTESOLC = 1, 2017-: LBDESOLC = 1}
      plausible: [0, 1000]
    estrone_sulfate_pg_ml:
      about: Estrone sulfate
      from: {2017-2018: SSTES1, 2017-: LBXES1}
      below_detection: {2017-2018: SSTES1LC = 1, 2017-: LBDES1LC = 1}
      plausible: [0, 50000]
    fsh_miu_ml:
      about: Follicle-stimulating hormone
      from: {2017-2018: SSTFSH, 2017-: LBXFSH}
      below_detection: {2017-2018: SSTFSHLC = 1, 2017-: LBDFSHLC = 1}
      plausible: [0, 500]
    lh_miu_ml:
      about: Luteinising hormone
      from: {2017-2018: SSTLUH, 2017-: LBXLUH}
      below_detection: {2017-2018: SSTLUHLC = 1, 2017-: LBDLUHLC = 1}
      plausible: [0, 500]
    progesterone_ng_dl:
      about: Progesterone
      from: {2017-2018: SSTPG4, 2017-: LBXPG4}
      below_detection: {2017-2018: SSTPG4LC = 1, 2017-: LBDPG4LC = 1}
      plausible: [0, 50000]

- files: {1999-2004: SSBNP_A}
  modality: proteins
  why: Stored sera. One file covers three releases. Flag 2 means above the assay's range.
  columns:
    nt_probnp_pg_ml:
      about: N-terminal pro-B-type natriuretic peptide
      from: SSBNP
      below_detection: SSBNPL = 1
      plausible: [0, 100000]

- files: {1999-2004: SSTROP_A}
  modality: proteins
  why: >-
    Stored sera. One file covers three releases. Below detection, flag 1 keeps the instrument's
    reading, which may be zero, and flag 2 marks a fill.
  columns:
    troponin_t_ng_l:
      about: High-sensitivity cardiac troponin T
      from: SSTNT
      below_detection: SSTNTLC IN (1, 2)
      plausible: [0, 1000]
    troponin_i_abbott_ng_l:
      about: High-sensitivity cardiac troponin I, by the Abbott assay
      from: SSTNIA
      below_detection: SSTNIALC IN (1, 2)
      plausible: [0, 5000]
    troponin_i_siemens_ng_l:
      about: High-sensitivity cardiac troponin I, by the Siemens assay
      from: SSTNIS
      below_detection: SSTNISLC IN (1, 2)
      plausible: [0, 5000]
    troponin_i_ortho_ng_l:
      about: High-sensitivity cardiac troponin I, by the Ortho assay
      from: SSTNIO
      below_detection: SSTNIOLC IN (1, 2)
      plausible: [0, 5000]

- files: {1999-2004: SSCARD_A}
  modality: proteins
  why: Stored sera. One file covers three releases. Flag 2 means above the assay's range.
  columns:
    cystatin_c_mg_l:
      about: Cystatin C
      from: SSCYST
      below_detection: SSCYSTL = 1
      plausible: [0, 20]
    beta_2_microglobulin_mg_l:
      about: Beta-2 microglobulin
      from: SSB2M
      below_detection: SSB2ML = 1
      plausible: [0, 50]
    glycated_albumin_pct:
      about: Glycated albumin, as a share of albumin
      from: SSGALBP
      plausible: [0, 100]
