# Every method and classifier, in the order of tables and figures. `catalogue.Method` has the fields.
single_batch:
  title: One batch
  summary: The baseline of leave-one-out mapping, in which the target batch alone is the reference.
  steps: []
  control: true

unintegrated:
  title: Unintegrated
  summary: Control that corrects nothing.
  module: unintegrated
  by_blocks: true
  keeps_condition: true
  control: true
  settings: {dimensions: 30}

limma:
  title: limma
  summary: Removes each batch's mean from each gene, as `removeBatchEffect` does with the condition as its design.
  module: limma
  keeps_condition: true
  citation: Ritchie et al. 2015, Nucleic Acids Research
  settings: {dimensions: 30}

mnn:
  title: MNN
  summary: Shifts each batch along smoothed differences between mutual nearest neighbours.
  module: mnn
  citation: Haghverdi et al. 2018, Nature Biotechnology
  cost: 20
  memory: 8
  settings: {dimensions: 30, k: 20, sigma: 0.1, adjust_variance: true}

harmony:
  title: Harmony
  summary: Soft k-means with a diversity penalty and a linear correction per cluster, by harmonypy.
  module: harmony
  needs:
    module: harmonypy
    how: Install it with pip install "harmonypy>=2", which on Windows needs a C++ compiler.
  by_blocks: true
  citation: Korsunsky et al. 2019, Nature Methods
  settings: {dimensions: 30, theta: 2.0}

seurat:
  title: Seurat
  summary: Anchors found in a canonical correlation analysis of each pair of batches, by the R package.
  module: seurat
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

scvi: &scvi
  title: scVI
  summary: A variational autoencoder of counts whose decoder is told the batch, by scvi-tools.
  module: networks.scvi
  citation: Lopez et al. 2018, Nature Methods
  env: scvi
  needs:
    module: scvi
    how: Run the workflow with --use-conda, or pip install ".[scvi]" in the source folder.
  threads: 4
  cost: 100
  gpu: true
  settings: &scvi_settings
    dimensions: 30
    hidden: 128
    layers: 2
    likelihood: nb
    epochs: 400
    full_length_cells: 20000  # with more cells, the epochs are cut in proportion
    learning_rate: 0.001
    minibatch: 128

scanvi:
  <<: *scvi
  title: scANVI
  summary: scVI, trained further with a classifier on its latent space, by scvi-tools.
  module: networks.scanvi
  without_labels: scvi
  labels: finest
  citation: Xu et al. 2021, Molecular Systems Biology
  settings: {<<: *scvi_settings, label_epochs: 20, cells_per_label: 100}

scalign: &scalign
  title: scAlign
  summary: An encoder trained so that a random walk to another batch and back ends among similar cells.
  module: networks.scalign
  citation: Johansen and Quon 2019, Genome Biology
  cost: 150
  memory: 8
  gpu: true
  fixed: {label_weight: 0.0}
  settings: &scalign_settings
    reduce: true  # false feeds the network the scaled genes themselves
    components: 30
    encoder: large
    batch_norm: false
    dimensions: 32
    perplexity: 30.0
    cells_per_batch: 150
    batches_per_step: 10
    steps: 15000
    learning_rate: 0.0001

scalign_plus:
  <<: *scalign
  title: scAlign+
  summary: scAlign with a linear cell-type classifier on its embedding.
  labels: collapsed
  without_labels: scalign
  fixed: {}
  settings: {<<: *scalign_settings, label_weight: 1.0}

lambda:
  title: LAmbDA
  summary: A classifier whose hidden layer draws one type's centroids together across batches.
  module: networks.lambda_network
  labels: collapsed
  citation: Johnson et al. 2019, Bioinformatics
  cost: 5
  gpu: true
  settings:
    fewest_genes: 200
    dimensions: 100
    initial_spread: 1.0  # standard deviation of the first weights
    percentile: 35.0
    fraction: 0.4
    dropout: 0.1
    pull: 4.0
    push: 4.0
    fit_steps: 1001
    align_steps: 1000
    learning_rate: 0.01

nn: &nn
  title: NN
  summary: A plain cell-type classifier, and its last hidden layer; scDGN without its adversary.
  module: networks.scdgn
  steps: [integrate, classify, rank_genes]
  labels: collapsed
  citation: Lin et al. 2017, Nucleic Acids Research
  cost: 80
  gpu: true
  representation: true
  fixed: {adversary_weight: 0.0, margin: 1.0}
  settings: &nn_settings
    genes: 3000
    hidden: 1136
    dimensions: 100
    epochs: 250
    learning_rate: 0.001
    minibatch: 256

scdgn:
  <<: *nn
  title: scDGN
  summary: A cell-type classifier with a batch adversary, trained by gradient reversal on conditional pairs.
  citation: Ge et al. 2021, Journal of Computational Biology
  cost: 100
  fixed: {}
  settings: {<<: *nn_settings, adversary_weight: 0.1, margin: 1.0}
  search: {search_weights: [0.1, 1.0], search_margins: [1.0, 3.0]}

logistic:
  title: Logistic regression
  summary: Multinomial logistic regression with a ridge penalty, by scikit-learn.
  module: logistic
  steps: [classify, rank_genes]
  labels: collapsed
  cost: 3
  settings: {genes: 3000, penalty: 1.0}
  search: {search_penalties: [1.0, 10.0, 100.0]}

castle:
  title: CaSTLe
  summary: Boosted trees on binned expression of genes chosen in both the training and the test cells.
  module: castle
  steps: [classify]
  labels: collapsed
  citation: Lieberman et al. 2018, PLOS ONE
  saw_test_cells: true
  settings: {genes: 100, rounds: 20, depth: 5, learning_rate: 0.7}

nn_mnn: &aligned
  <<: *nn
  title: MNN + NN
  summary: The baseline network on MNN's embedding of the training and test cells.
  aligner: mnn
  steps: [classify]
  citation: Ge et al. 2021, Journal of Computational Biology
  saw_test_cells: true
  cost: 5
  settings: {hidden: 256, dimensions: 100, epochs: 250, learning_rate: 0.001, minibatch: 256}

nn_seurat:
  <<: *aligned
  title: Seurat + NN
  summary: The baseline network on Seurat's embedding of the training and test cells.
  aligner: seurat

nn_scvi:
  <<: *aligned
  title: scVI + NN
  summary: The baseline network on scVI's embedding of the training and test cells.
  aligner: scvi

sida:
  title: SIDA
  summary: A Siamese convolutional network, trained to classify cells and to match types across batches.
  module: networks.sida
  labels: collapsed
  citation: Sun & Qiu 2023, Communications Biology
  cost: 10
  gpu: true
  settings:
    steps: 0  # 0 is 1,500 for each labelled batch with its own axes
    minibatch: 64
    learning_rate: 0.002
    cap: 800
    most_own_axes: 10  # more batches than this share one SVD

sida_plus:
  title: sida_plus
  summary: Each batch's labels are evidence about shared types, which decide what is aligned but open no gap.
  module: sida_plus
  by_blocks: true
  keeps_condition: true
  steps: [integrate, classify]
  labels: any_depth
  without_labels: sida_plus_unlabelled
  reference: true
  representation: true
  settings:
    dimensions: 50
    separation: 0.6
    states: true
    doubt: true
    infer_depth: true

sida_plus_unlabelled:
  title: sida_plus without labels
  summary: On the scoreboard, the control that tells whether the labels helped.
  steps: []
  control: true

sida_plus_corrected:
  title: sida_plus, corrected genes
  summary: In leave-one-out mapping, the reference's corrected expression as the atlas for `ingest`.
  steps: []
  labels: any_depth

label_control:
  title: Labels-only control
  summary: Control that ignores expression. One-hot labels plus noise show what labels alone can win.
  module: label_control
  by_blocks: true
  labels: collapsed
  control: true
  settings: {noise: 0.05}
