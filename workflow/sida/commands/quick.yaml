# The quick config of `sida report`. Edit it, and type `sida run` in the folder above this one.
# `sida init` makes a project whose config/README.md describes every key.
flat: true
prefix_ids: false
methods: [harmony, sida_plus]
seeds: [0, 1, 2]
single_seed: [unintegrated, label_control]
scoreboard: {cells: 10000}
max_cells: 10000
layouts: [umap]
draw: [unintegrated, harmony, sida_plus]
paper_metrics: false
mapping: {methods: []}
