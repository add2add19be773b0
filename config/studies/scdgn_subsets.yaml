# The scDGN study on local subsets, shortened to run on a laptop. See docs/benchmarks.md.
methods: []
seeds: [0]
layouts: []
settings:
  scvi: {epochs: 40}
scoreboard: {methods: []}
mapping: {methods: []}
classification:
  methods: [nn, scdgn, logistic, castle, nn_mnn, nn_seurat, nn_scvi, sida_plus]
  repeats: 3
  settings:
    nn: &network {epochs: 40, learning_rate: 0.006}
    scdgn: *network
    nn_mnn: *network
    nn_seurat: *network
    nn_scvi: *network

collections:
  pbmc_confounded:
    samples: config/collections/pbmc_subset/samples.tsv
    labels: "{data_dir}/pbmc/labels.tsv"
    classification:
      test: [pbmc3k]
      information: [full, 0.458, 0.931]
      key_genes: false
  species_confounded:
    samples: config/collections/species_subset/samples.tsv
    labels: "{data_dir}/species/labels.tsv"
    classification:
      methods: [nn, scdgn, logistic, castle, nn_mnn, sida_plus]
      test: [human3]
      information: [full, 0.931, 1.5]
      gene_sets: resources/cache/go.gmt  # written by scripts/go_gmt.R
