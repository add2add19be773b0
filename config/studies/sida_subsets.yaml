# The SIDA study on local subsets, shortened to run on a laptop. See docs/benchmarks.md.
methods:
  [limma, harmony, seurat, mnn, scvi, scanvi, scalign, scalign_plus, lambda, nn, scdgn, sida, sida_plus]
seeds: [0, 1]
single_seed: [unintegrated, label_control, limma, seurat, mnn, scvi, scanvi, nn, scdgn]
settings:
  scalign: &scalign {encoder: small, steps: 600, learning_rate: 0.003}
  scalign_plus: *scalign
  nn: &network {epochs: 40, learning_rate: 0.006}
  scdgn: *network
  scvi: {epochs: 40}
  scanvi: {epochs: 40, label_epochs: 10}
scoreboard:
  methods: [unintegrated, harmony, sida_plus]
mapping:
  methods:
    [limma, harmony, seurat, mnn, scvi, scanvi, scalign, scalign_plus, lambda, nn, scdgn, sida, sida_plus]

collections:
  pbmc_subset:
    samples: config/collections/pbmc_subset/samples.tsv
    labels: "{data_dir}/pbmc/labels.tsv"
    layouts: [umap]
    mapping: {queries: [pbmc3k]}
  pancreas_subset:
    samples: config/collections/pancreas_subset/samples.tsv
    labels: "{data_dir}/pancreas/labels.tsv"
    layouts: [tsne]
    settings:
      sida: {cap: 400, steps: 3000}
    mapping:
      methods: [limma, harmony, seurat, scalign, scalign_plus, lambda, sida, sida_plus]
      queries: [Segerstolpe]
