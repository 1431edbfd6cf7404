# Table I and Figures 2 and 3 of Jiang, Wu, Xu, Jia and Cai (2013).

features:
  sets: [supervector]

supervector:
  components: 64
  neutral: neutral

select:
  drop: 0

reduce:
  method: kpca
  dimension: [30%, 50%, 70%, 90%, 100%]

training:
  augment: []

evaluation:
  folds: 5
  compare: [none, pca, lda]
  # The paper's steps of 10%, and finer ones where the minimum dimension is decided.
  sweep: [
    10%, 20%, 30%, 40%, 50%, 60%, 70%, 80%, 90%, 100%,
    1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 35, 38, 41, 44, 48, 54, 60, 70, 80,
  ]
  paper: gmm-svm
