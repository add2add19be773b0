# The SIDA study on local subsets: the paper's seven methods at full length. See docs/sida-study.md.
methods: [limma, harmony, seurat, scalign, scalign_plus, lambda, sida, sida_plus]
seeds: [0]
layouts: []
scoreboard: {methods: []}
mapping: {methods: all, queries: all, targets: all}

collections:
  pbmc_subset:
    samples: config/collections/pbmc_subset/samples.tsv
    labels: "{data_dir}/pbmc/labels.tsv"
  pancreas_subset:
    samples: config/collections/pancreas_subset/samples.tsv
    labels: "{data_dir}/pancreas/labels.tsv"
    settings:
      sida: {cap: 400}
  species_subset:
    samples: config/collections/species_subset/samples.tsv
    labels: "{data_dir}/species/labels.tsv"
    settings:
      sida: {cap: 400}
