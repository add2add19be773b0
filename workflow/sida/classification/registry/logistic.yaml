order: 30
title: Logistic regression
summary: Multinomial logistic regression with a ridge penalty, by scikit-learn.
module: sida.classification.logistic
input: log expression of variable genes
citation: ""
key_genes: true
cost: 3
settings:
  genes: 3000
  penalty: 1.0
  # With validation batches, each of these is tried in place of penalty.
  search_penalties: [1.0, 10.0, 100.0]
