order: 110
title: scDGN
summary: A cell-type classifier with a batch adversary, trained by gradient reversal on conditional pairs.
module: sida.methods.scdgn
input: log expression of variable genes
labels: collapsed
citation: Ge et al. 2021, Journal of Computational Biology
cost: 100
gpu: true
settings:
  genes: 3000
  hidden: 1136
  dimensions: 100
  epochs: 250
  learning_rate: 0.001
  minibatch: 256
  adversary_weight: 0.1
  margin: 1.0
