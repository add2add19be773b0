order: 20
title: scDGN
summary: A network with a batch adversary, trained by gradient reversal on conditional pairs.
module: sida.classification.scdgn
input: log expression of variable genes
citation: Ge et al. 2021, Journal of Computational Biology
cost: 100
gpu: true
representation: true
key_genes: true
settings_from: scdgn
settings:
  # With validation batches, every pair of these is tried in place of adversary_weight and margin.
  search_weights: [0.1, 1.0]
  search_margins: [1.0, 3.0]
