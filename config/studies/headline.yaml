# The scoreboard of sida_plus beside Harmony, on the data that `sida fetch data` lays out. Its target is `headline`.
data_dir: data
methods: [harmony, sida_plus]
seeds: [0, 1, 2]
scoreboard: {methods: [unintegrated, harmony, sida_plus]}
layouts: []
paper_metrics: false
mapping: {methods: []}

collections:
  baron:
    samples: config/collections/baron/samples.tsv
    labels: config/collections/demo/labels.tsv
  kang:
    samples: config/collections/kang/samples.tsv
    labels: config/collections/kang/labels.tsv
