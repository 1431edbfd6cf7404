# Table 2 and Figure 3 of Xu, Huang, Wu and Zhao (2016), on EMO-DB or eNTERFACE'05.

corpus:
  # The paper's EMO-DB subset: it leaves out what listeners recognised less than 80% of the time
  # or found natural less than 60% of the time. In another corpus these names match nothing.
  exclude: [
    03a05Aa, 03a05Tc, 03b01Td, 03b02Tb, 03b10Ec, 08a01Ab, 08a01Fd, 08a02Ac, 09a02Eb, 09a05Tb,
    09b02Tb, 09b03Fd, 10a01Ac, 10a02Fa, 10a04Fd, 10a05Aa, 10a05Tb, 10a07Ad, 11a01Aa, 11a02Fb,
    11a04Nd, 11b01Eb, 11b01Lb, 12a05Ab, 12a05Ta, 12b02Ea, 12b03Ta, 12b09Ac, 12b09Td, 12b10Ac,
    13b09Ec, 14a01Ea, 14a02La, 14a04Ed, 15a04Ac, 15b02Aa, 15b02Tc, 16a04Ab, 16a05Fc, 16a07Fa,
    16b09Ab, 16b10Eb,
  ]

select:
  drop: 35

reduce:
  method: klddp
  dimension: [5, 6, 7, 8, 9]
  t: [2, 3, 4, 5, 6, 7, 8, 9, 10]
  ridge: [0.01, 0.03, 0.1, 0.3, 1, 3, 10]
  width: [1, 4]

training:
  augment: []

evaluation:
  folds: 3
  repeats: 25
  compare: [none, pca, lpp, lda, mfa, llddp, kpca, dm]
  sweep: [1, 2, 3, 4, 5, 6, 7, 8, 9]
  ablation: true
  paper: lddp
