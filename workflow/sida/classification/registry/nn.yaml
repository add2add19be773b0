order: 10
title: NN
summary: scDGN's network without the adversary.
module: sida.classification.nn
input: log expression of variable genes
citation: Lin et al. 2017, Nucleic Acids Research
cost: 80
gpu: true
representation: true
key_genes: true
settings_from: nn
