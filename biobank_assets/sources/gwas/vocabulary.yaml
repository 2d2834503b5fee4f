# What the GWAS Catalog calls things. Names are compared by their keys (see names.py), so letter
# case, punctuation, units, "measurement" and "-ic acid" against "-ate" do not matter.
# The pairing of names with terms is model-labelled, from the terms' labels.

# Terms for whole classes. An association filed under these alone names its analyte in its text,
# and one of these beside another term does not make the association an interaction.
broad:
  - metabolite
  - urinary metabolite
  - fatty acid
  - polyunsaturated fatty acid
  - omega-3 polyunsaturated fatty acid
  - omega-6 polyunsaturated fatty acid
  - trans fatty acid
  - amino acid
  - acylcarnitine
  - lipid
  - lipoprotein
  - sphingolipid
  - glycerophospholipid
  - protein
  - hormone
  - vitamin
  - carotenoid

# A column with any of the `names` is looked up under all of them, and under the `terms`. Ids find
# terms whose labels say something else; names still work once an id is retired. A `group` is a
# wider term that stands in for the analyte, and is reported as such.
entries:
  # Fatty acids
  - {names: [capric acid, decanoic acid], terms: [EFO_0021101]}
  - {names: [lauric acid, dodecanoic acid], terms: [EFO_0021636, EFO_0021105]}
  - {names: [myristic acid, tetradecanoic acid], terms: [EFO_0021067]}
  - {names: [pentadecanoic acid, pentadecylic acid], terms: [EFO_0021073]}
  - {names: [palmitic acid, hexadecanoic acid], terms: [EFO_0021660, EFO_0021071]}
  - {names: [margaric acid, heptadecanoic acid], terms: [EFO_0021066]}
  - {names: [stearic acid, octadecanoic acid], terms: [EFO_0801220, EFO_0021074]}
  - {names: [arachidic acid, eicosanoic acid], terms: [EFO_0800625], group: &very_long [EFO_0006796, very long-chain saturated fatty acid]}
  - {names: [behenic acid, docosanoic acid], group: *very_long}
  - {names: [tricosanoic acid], group: *very_long}
  - {names: [lignoceric acid, tetracosanoic acid], group: *very_long}
  - {names: [vaccenic acid, cis-vaccenic acid], terms: [EFO_0007974]}
  - {names: [gondoic acid, eicosenoic acid], terms: [EFO_0007975]}
  - {names: [erucic acid, docosenoic acid]}
  - {names: [linoleic acid], terms: [EFO_0006807, EFO_0021510, EFO_0800614]}
  - {names: [alpha-linolenic acid], terms: [EFO_0007759], group: &linolenic [EFO_0006811, EFO_0021050]}
  - {names: [gamma-linolenic acid], terms: [EFO_0007762], group: *linolenic}
  - {names: [eicosadienoic acid, dihomo-linoleic acid], terms: [EFO_0008359, EFO_0021064]}
  - {names: [dihomo-gamma-linolenic acid, homo-gamma-linolenic acid, eicosatrienoic acid n-6, DGLA], terms: [EFO_0007763], group: [EFO_0021046]}
  - {names: [mead acid, eicosatrienoic acid n-9]}
  - {names: [arachidonic acid], terms: [EFO_0006808, EFO_0021063]}
  - {names: [eicosapentaenoic acid, EPA], terms: [EFO_0007760, EFO_0021049, EFO_0800616]}
  - {names: [docosatetraenoic acid, adrenic acid], terms: [EFO_0021062]}
  - {names: [docosapentaenoic acid n-3, docosapentaenoic acid], terms: [EFO_0006809, EFO_0021048]}
  - {names: [docosapentaenoic acid n-6, osbond acid], terms: [EFO_0800249, EFO_0021344]}
  - {names: [docosahexaenoic acid, DHA], terms: [EFO_0007761, EFO_0021047]}
  - {names: [omega-3 polyunsaturated fatty acid, omega-3], terms: [EFO_0010119]}
  - {names: [omega-6 polyunsaturated fatty acid, omega-6], terms: [EFO_0005680]}

  # Carotenoids and vitamins
  - {names: [alpha-carotene], terms: [EFO_0007893], group: &carotenoid [EFO_0004737, carotenoid]}
  - {names: [beta-carotene, trans-beta-carotene, total beta-carotene], terms: [EFO_0007894], group: *carotenoid}
  - {names: [cis-beta-carotene], group: [EFO_0007894, beta-carotene, EFO_0004737, carotenoid]}
  - {names: [cryptoxanthin, beta-cryptoxanthin], terms: [EFO_0007897], group: *carotenoid}
  - {names: [alpha-cryptoxanthin], group: *carotenoid}
  - {names: [lutein], terms: [EFO_0007895], group: *carotenoid}
  - {names: [zeaxanthin], terms: [EFO_0007896], group: *carotenoid}
  - {names: [lutein and zeaxanthin, lutein zeaxanthin], terms: [EFO_0007895, EFO_0007896], group: *carotenoid}
  - {names: [lycopene, trans-lycopene, total lycopene], terms: [EFO_0007801], group: *carotenoid}
  - {names: [retinol, vitamin A], terms: [EFO_0007900, EFO_0004857]}
  - {names: [alpha-tocopherol, vitamin E], terms: [EFO_0007898, EFO_0004867], group: &tocopherol [EFO_0004738, tocopherol]}
  - {names: [gamma-tocopherol], terms: [EFO_0007899], group: *tocopherol}
  - {names: [delta-tocopherol], group: *tocopherol}
  - {names: [vitamin C, ascorbic acid], terms: [EFO_0600003]}
  - {names: [vitamin D, 25-hydroxyvitamin D], terms: [EFO_0004631, OBA_1000968]}

  # One-carbon metabolism
  - {names: [folate, total folate], terms: [EFO_0005111]}
  - {names: [red blood cell folate, red cell folate, RBC folate], terms: [EFO_0009703]}
  - {names: [methyltetrahydrofolate, 5-methyltetrahydrofolate], group: [EFO_0005111, folate]}
  - {names: [methylmalonic acid, methylmalonate (MMA), MMA], terms: [EFO_0021651, EFO_0800622]}
  - {names: [homocysteine], terms: [EFO_0004578]}
  - {names: [vitamin B6, pyridoxal 5'-phosphate], terms: [EFO_0004621]}
  - {names: [vitamin B12, cobalamin], terms: [EFO_0004620]}

  # Caffeine
  - {names: [caffeine, "1,3,7-trimethylxanthine"], terms: [EFO_0021177], group: &caffeine [EFO_0007872, caffeine metabolite]}
  - {names: [paraxanthine, "1,7-dimethylxanthine"], terms: [EFO_0021178, EFO_0021547], group: *caffeine}
  - {names: [theobromine, "3,7-dimethylxanthine"], terms: [EFO_0021179], group: *caffeine}
  - {names: [theophylline, "1,3-dimethylxanthine"], terms: [EFO_0021180], group: *caffeine}
  - {names: [1-methylxanthine, methylxanthine 1], terms: [EFO_0021174], group: *caffeine}
  - {names: [3-methylxanthine, methylxanthine 3], terms: [EFO_0021175], group: *caffeine}
  - {names: [7-methylxanthine, methylxanthine 7], terms: [EFO_0021176], group: *caffeine}
  - {names: [1-methylurate, methylurate 1], terms: [EFO_0021173], group: *caffeine}
  - {names: [3-methylurate, methylurate 3], group: *caffeine}
  - {names: [7-methylurate, methylurate 7], terms: [EFO_0800961], group: *caffeine}
  - {names: ["1,3-dimethylurate", dimethylurate 1 3], terms: [EFO_0800948, EFO_0021544], group: *caffeine}
  - {names: ["1,7-dimethylurate", dimethylurate 1 7], terms: [EFO_0021512], group: *caffeine}
  - {names: ["3,7-dimethylurate", dimethylurate 3 7], terms: [EFO_0800949], group: *caffeine}
  - {names: ["1,3,7-trimethylurate", trimethylurate 1 3 7], terms: [EFO_0021172, EFO_0021545], group: *caffeine}
  - {names: [5-acetylamino-6-amino-3-methyluracil, AAMU], terms: [EFO_0800951], group: *caffeine}

  # Other assays
  - {names: [NT-proBNP, N-terminal pro b-type natriuretic peptide, N-terminal pro-BNP],
     terms: [EFO_0022014, EFO_0010921, OBA_2045349]}
  - {names: [troponin T, cardiac troponin T], terms: [OBA_2043893]}
  - {names: [troponin I, cardiac troponin I, troponin I Abbott, troponin I Siemens, troponin I Ortho],
     terms: [EFO_0020788, OBA_2045369]}
  - {names: [glycated albumin, glycated albumin pct], terms: [EFO_0009304]}
  - {names: [sex hormone-binding globulin, SHBG], terms: [EFO_0004696]}

  # Traits that cohorts commonly record
  - names: [smoking, smoking status, smoker, current smoker, smoking behavior, smoking behaviour, smoking behavior trait]
    terms: [EFO_0006527, EFO_0004318, OBA_2050116]
    group: [smoking initiation, smoking cessation, cigarettes per day, nicotine dependence]
  - {names: [body mass index, BMI]}
  - {names: [body height, height]}
  - {names: [body weight, weight]}
  - {names: [waist circumference, waist]}
  - {names: [systolic blood pressure, systolic BP, SBP]}
  - {names: [diastolic blood pressure, diastolic BP, DBP]}
  - {names: [hypertension, diagnosed hypertension]}
  - {names: [heart rate, resting heart rate, pulse per min]}
  - {names: [HbA1c, HbA1c pct, hemoglobin A1c]}
  - {names: [fasting glucose, fasting blood glucose], terms: [blood glucose amount]}
  - {names: [high density lipoprotein cholesterol, HDL cholesterol, HDL]}
  - {names: [low density lipoprotein cholesterol, LDL cholesterol, LDL]}
  - {names: [triglyceride, triglycerides, fasting triglycerides]}
  - {names: [C-reactive protein, CRP]}
  - {names: [alkaline phosphatase, ALP]}
  - {names: [alanine aminotransferase, ALT]}
  - {names: [aspartate aminotransferase, AST]}
  - {names: [gamma-glutamyl transferase, GGT]}
  - {names: [leptin, LEP]}
  - {names: [adiponectin, ADIPOQ]}
  - {names: [resistin, RETN]}
  - {names: [cystatin C, CST3]}
  - {names: [E-selectin, SELE]}
  - {names: [von Willebrand factor, VWF]}
  - {names: [coronary heart disease, coronary artery disease]}
  - {names: [hemoglobin, haemoglobin]}
  - {names: [erythrocyte count, red cells]}
  - {names: [leukocyte count, white cells, leukocyte quantity]}
  - {names: [platelet count, platelets, platelet quantity]}
  - {names: [mean corpuscular volume, mean cell volume, erythrocyte volume]}
  - {names: [mean platelet volume, platelet volume]}
  - {names: [red blood cell distribution width, red cell distribution width, red cell distribution width pct, RDW]}
