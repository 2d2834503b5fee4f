# CDC's bridges for variables that no built-in column reads. They apply to those that a user adds.

LBXGLT:
  - {in: 1999-2014, apply: 1.023 * x - 0.5108, back: 0.9776 * x + 0.4994, why: CDC's equations between 2007-2014 and 2015-2016.}
LBXSCH:
  - &roche
    in: 1999-2016
    apply: 0.9556 * x + 2.105
    back: 1.046 * x - 2.203
    why: CDC's equations between the Beckman analyser and the Roche one of 2017 onward.
LBXSCK:
  - {<<: *roche, apply: 1.068 * x - 1.131, back: 0.9360 * x + 1.059}
