order: 70
title: scAlign
summary: An encoder trained so that a random walk to another batch and back ends among similar cells.
module: sida.methods.scalign
input: PCA of variable genes scaled in each batch
labels: none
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
