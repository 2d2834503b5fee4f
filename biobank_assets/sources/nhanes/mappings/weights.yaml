# CDC's sampling weights. A file that carries one of these variables calls for that weight.
# `within` names the wider sample: of several weights, an analysis takes the innermost. By
# default it is those who gave blood, who are no random subsample but all the examined who agreed.
# Further nestings are found in the data, from who is in each sample.
# `joint` is the four-year weight, which 1999-2000 and 2001-2002 take when analysed together.

interview_weight:
  about: everyone interviewed
  variables: [WTINT2YR, WTINTPRP]
  joint: WTINT4YR
  within: null
exam_weight:
  about: everyone examined
  variables: [WTMEC2YR, WTMECPRP]
  joint: WTMEC4YR
  within: interview_weight
phlebotomy_weight:
  about: everyone who gave blood, from 2021
  variables: [WTPH2YR]
  within: exam_weight
fatty_acid_weight:
  about: the fatty-acid samples, which are the fasting sample and children of 3 to 11
  variables: [WTFAS2YR, WTTFA2YR]
fasting_weight:
  about: those examined in the morning who had fasted
  variables: [WTSAF2YR, WTSAFPRP]
  joint: WTSAF4YR
  within: fatty_acid_weight  # from age 12 the two weights are equal
subsample_a_weight:
  about: random third A, which has the folate forms of 2007-2008
  variables: [WTSA2YR, WTSAPRP]
subsample_c_weight:
  about: random third C, which has the caffeine metabolites of 2009-2014
  variables: [WTSC2YR]
folate_weight:
  about: the folate subsample of 2017-2020
  variables: [WTFOL2YR, WTFOLPRP]
hormone_weight:
  about: the hormone subsample of 2017-2020, and the stored sera assayed for 2017-2018
  variables: [WTSSTS2Y, WTTSTPP]
surplus_urine_weight:
  about: the stored urine of 1999-2002 that was assayed for caffeine
  variables: [WTSSCAF2]
  joint: WTSSCAF4
surplus_serum_weight:
  about: the stored sera of 1999-2004 that were assayed for cardiac and kidney proteins
  variables: [WTSSCB2Y]
  joint: WTSSCB4Y
