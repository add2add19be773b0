order: 75
title: scAlign+
summary: scAlign with a linear cell-type classifier on its embedding.
module: sida.methods.scalign_plus
input: PCA of variable genes scaled in each batch
labels: collapsed
citation: Johansen and Quon 2019, Genome Biology
cost: 150
memory: 8
gpu: true
settings:
  # false feeds the network the scaled genes themselves.
  reduce: true
  components: 30
  encoder: large
  batch_norm: false
  dimensions: 32
  perplexity: 30.0
  cells_per_batch: 150
  batches_per_step: 10
  steps: 15000
  learning_rate: 0.0001
  label_weight: 1.0
