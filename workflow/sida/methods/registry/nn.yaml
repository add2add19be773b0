order: 100
title: NN
summary: The last hidden layer of a plain cell-type classifier; scDGN without its adversary.
module: sida.methods.nn
input: log expression of variable genes
labels: collapsed
citation: Lin et al. 2017, Nucleic Acids Research
cost: 80
gpu: true
settings:
  genes: 3000
  hidden: 1136
  dimensions: 100
  epochs: 250
  learning_rate: 0.001
  minibatch: 256
