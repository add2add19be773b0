# The demo's methods and stages, for a synthetic collection of 100,000 cells.
# Two epochs of it are more steps than the demo's twenty.
collections:
  synthetic:
    samples: samples.csv
    methods: [limma, harmony, scdgn, sida, sida_plus]
    seeds: [0]
    settings:
      sida: {steps: 5000}
      scdgn: &short {epochs: 2, learning_rate: 0.01}
    mapping:
      methods: [harmony, sida_plus]
      queries: 1
      targets: 1
    classification:
      methods: [nn, scdgn, logistic, sida_plus]
      information: [full]
      repeats: 1
      settings: {nn: *short, scdgn: *short}
    queries:
      new: {path: query.h5ad, label: cell_type}
