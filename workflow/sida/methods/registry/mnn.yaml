order: 30
title: MNN
summary: Shifts each batch along smoothed differences between mutual nearest neighbours.
module: sida.methods.mnn
input: log expression of variable genes
labels: none
citation: Haghverdi et al. 2018, Nature Biotechnology
cost: 20
memory: 8
settings: {dimensions: 30, k: 20, sigma: 0.1, adjust_variance: true}
