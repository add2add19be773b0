order: 50
title: Seurat
summary: Anchors found in a canonical correlation analysis of each pair of batches, by the R package.
module: sida.methods.seurat
input: counts
labels: none
citation: Stuart et al. 2019, Cell
env: seurat
needs:
  r_package: Seurat
  how: Run the workflow with --use-conda, or install R and in it install.packages("Seurat").
cost: 40
memory: 60
settings:
  genes: 2000
  dimensions: 30
  k_anchor: 5
  filter_anchors: true
  k_filter: 200
  k_score: 30
  k_weight: 100
