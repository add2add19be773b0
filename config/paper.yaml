# The five collections of the SIDA paper (Sun & Qiu 2023), from their public sources:
#   snakemake --use-conda --cores 8 --configfile config/paper.yaml [--config only=pancreas]
# docs/public-data.md lists each source, and where it differs from the paper's.
# `cap` is the paper's limit on training cells for each type and batch.
methods:
  [limma, harmony, seurat, mnn, scvi, scanvi, scalign, scalign_plus, lambda, scdgn, sida, sida_plus]
mapping: {queries: all, targets: all}

collections:
  pancreas:
    samples: config/collections/pancreas/samples.tsv
    labels: config/collections/pancreas/labels.tsv
    settings:
      sida: {cap: 400}
  pbmc:
    samples: config/collections/pbmc/samples.tsv
    labels: config/collections/pbmc/labels.tsv
    settings:
      sida: {cap: 800}
  # Smillie and Haber stand in for three studies whose labels are not public.
  gut:
    samples: config/collections/gut/samples.tsv
    labels: config/collections/gut/labels.tsv
    settings:
      sida: {cap: 800}
  # The paper maps no queries on the last two.
  islet:
    samples: config/collections/islet/samples.tsv
    labels: config/collections/islet/labels.tsv
    settings:
      sida: {cap: 250}
    mapping: {methods: []}
  hsc:
    samples: config/collections/hsc/samples.tsv
    labels: config/collections/hsc/labels.tsv
    settings:
      sida: {cap: 250}
    mapping: {methods: []}
