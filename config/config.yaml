# The demo: Baron et al. 2016's pancreas, four human donors and two mice.
# It is cut down to run in minutes; a study of your own needs only `samples` and `labels`.
# config/README.md describes every key.
collections:
  demo:
    samples: config/collections/demo/samples.tsv
    labels: config/collections/demo/labels.tsv
    methods: [limma, harmony, scdgn, sida, sida_plus]
    seeds: [0]
    settings:
      sida: {steps: 5000}
      scdgn: &short {epochs: 20, learning_rate: 0.01}
    mapping:
      methods: [harmony, sida, sida_plus]
      corrected: false
      queries: [human1]
      targets: 1
    classification:
      methods: [nn, scdgn, logistic, sida_plus]
      test: [human1]
      information: [full, 1.0]
      repeats: 2
      settings: {nn: *short, scdgn: *short}
