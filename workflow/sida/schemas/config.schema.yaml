$schema: https://json-schema.org/draft/2020-12/schema
type: object
additionalProperties: false
required: [collections]

$defs:
  name: &name
    type: string
    pattern: "^[A-Za-z0-9][A-Za-z0-9_-]*$"
  names: &names
    type: array
    items: *name
    uniqueItems: true
  batch_names: &batch_names
    type: array
    items: {type: string}
    uniqueItems: true
  batches: &batches
    anyOf: [{const: all}, {type: integer, minimum: 1}, *batch_names]
  some_methods: &some_methods
    anyOf: [{const: all}, *names]
    default: all

  options: &options
    data_dir:
      description: Folder that the sample sheet's relative paths start from. `{data_dir}` stands for it in `samples`, `labels`, `orthologues`, `gene_sets` and a query's `path`.
      type: string
      default: .
    min_genes:
      description: Fewest genes that the data sets must share.
      type: integer
      minimum: 2
      default: 200
    methods:
      description: Methods to run. The two controls, `unintegrated` and `label_control`, are always added.
      <<: *names
      default: [limma, harmony, scdgn, sida, sida_plus]
    settings:
      description: "Changes to a method's defaults, such as `{sida: {steps: 2000}}`."
      type: object
      additionalProperties: {type: object}
      default: {}
    seeds:
      description: One run of each method per seed. Figures of cells and the mapping use the first.
      type: array
      items: {type: integer, minimum: 0, maximum: 2147483647}
      minItems: 1
      uniqueItems: true
      default: [0, 1, 2]
    single_seed:
      description: Slow methods that run with the first seed only.
      <<: *names
      default: []
    threads:
      description: "Threads for a method's or classifier's jobs, such as `{scvi: 8}`, in place of those in the tables below."
      type: object
      additionalProperties: {type: integer, minimum: 1}
      default: {}
    device:
      description: Where PyTorch runs. `auto` takes a GPU when there is one; `cuda` also asks a cluster for one.
      enum: [auto, cpu, cuda]
      default: auto
    max_cells:
      description: Above this many cells, scores are taken on one stratified sample that all methods share, and layouts are fitted on a sample.
      type: integer
      minimum: 1000
      default: 20000
    layouts:
      description: Two-dimensional layouts to draw.
      type: array
      items: {enum: [tsne, umap]}
      uniqueItems: true
      default: [tsne, umap]
    draw:
      description: "The methods and embeddings that get those layouts: `all`, or some."
      <<: *some_methods
    paper_metrics:
      description: Whether to take the SIDA paper's metrics, which are scored on the training labels.
      type: boolean
      default: true
    prefix_ids:
      description: Whether cell ids become `<dataset>:<barcode>` even where they are unique as they are.
      type: boolean
      default: true
    baseline:
      description: The condition that the others are compared with. It need not be given if the column is ordered, or exactly one condition is a plain control, such as `ctrl` or `healthy`.
      type: [string, "null"]
      default: null
    trend:
      description: Whether the conditions are tested as one trend, or each against the baseline. By default they are a trend if their column is numeric or ordered, with three values or more.
      type: [boolean, "null"]
      default: null
    tested_labels:
      description: The types within which a condition is tested. `given` is your own labels. `inferred` is `inferred_label`, which also covers unlabelled cells and joins the studies' names; it needs `sida_plus` with labels.
      enum: [given, inferred]
      default: given
    tissue:
      description: The tissue, such as `pancreas`. It tells an islet's "alpha" cells from a retina's.
      type: [string, "null"]
      default: null
    scoreboard:
      description: Scores on labels that a method was not given.
      type: object
      additionalProperties: false
      default: {}
      properties:
        methods:
          description: "`all`, or some of `methods`. A supervised method is trained six more times per seed."
          <<: *some_methods
        cells:
          description: Fit the scoreboard's methods on a sample of about this many cells, from the largest batches. By default only supervised methods are, and only above 50,000.
          type: [integer, "null"]
          minimum: 1000
          default: null
        scib:
          description: Whether to take scib-metrics' scores too, of the cells whose labels were hidden.
          type: boolean
          default: false
    mapping:
      description: Leave-one-batch-out mapping.
      type: object
      additionalProperties: false
      default: {}
      properties:
        methods:
          description: "`all`, or some of `methods`. `[]` turns the stage off."
          <<: *some_methods
        queries:
          description: "Batches to leave out in turn: `all`, a number N for the N largest, or a list of names."
          <<: *batches
          default: 6
        targets:
          description: Batches whose gene space the atlas is projected to, given in the same way. The work is queries times targets.
          <<: *batches
          default: 5
        cells:
          description: Above this many cells, each batch is thinned to its share of them before it is mapped or fitted on.
          type: integer
          minimum: 1000
          default: 50000
        centring:
          description: Whose gene means are subtracted from the query. The paper's scanpy used the query's.
          enum: [reference, query]
          default: reference
        corrected:
          description: Whether `sida_plus` is also scored by its corrected expression, as an `ingest` reference.
          type: boolean
          default: true
    classification:
      description: "The scDGN study: labelling held-out batches when type and batch are confounded."
      type: object
      additionalProperties: false
      default: {}
      properties:
        methods:
          description: Classifiers to run. With none, the stage is off.
          <<: *names
          default: []
        settings:
          description: Changes to a classifier's defaults. Aligners follow the `settings` of the methods.
          type: object
          additionalProperties: {type: object}
          default: {}
        test:
          description: "Batches to hold out: a number N for the N largest, or a list of names."
          anyOf: [{type: integer, minimum: 1}, *batch_names]
          default: 1
        validation:
          description: Batches that choose the epoch, λ, margin and penalty. Without any, the settings stand.
          <<: *batch_names
          default: []
        information:
          description: Training sets, each as bits of mutual information between type and batch. `full` keeps all cells; `paper` is the paper's six values.
          type: array
          items:
            anyOf: [{enum: [full, paper]}, {type: number, minimum: 0}]
          minItems: 1
          default: [full]
        repeats:
          description: Trainings of each classifier on each training set. The paper has 10.
          type: integer
          minimum: 1
          default: 3
        key_genes:
          description: Whether to rank the genes behind each call, for the classifiers that can.
          type: boolean
          default: true
        gene_sets:
          description: Path or URL of a GMT file, to test the key genes for enrichment, and the genes that a condition changed.
          type: string
        gene_sets_checksum:
          description: SHA-256 or MD5 of that URL's file.
          type: string
          pattern: "^((sha256:)?[0-9a-fA-F]{64}|(md5:)?[0-9a-fA-F]{32})$"

properties:
  <<: *options
  cache:
    description: Folder for downloads.
    type: string
    default: resources/cache
  flat:
    description: Put the results of the one collection in the working folder itself, as `sida report` does.
    type: boolean
  only:
    description: Run this one collection and leave the others, as in `--config only=pancreas`.
    <<: *name
  collections:
    description: The collections, by name. Each may repeat any key above, except `cache`, `flat` and `only`, to override it.
    type: object
    minProperties: 1
    propertyNames: *name
    additionalProperties:
      type: object
      additionalProperties: false
      required: [samples]
      properties:
        <<: *options
        samples:
          description: The sample sheet.
          type: string
        labels:
          description: The label table. Without one, labels are used as they are.
          type: string
        orthologues:
          description: A table of your own that renames genes. For mouse and human, the sample sheet's `orthologues` needs none.
          type: string
        embeddings:
          description: Embeddings of your own, scored beside the methods, by the name that they get in the tables.
          type: object
          propertyNames: *name
          default: {}
          additionalProperties:
            type: object
            additionalProperties: false
            required: [key]
            properties:
              key:
                description: The `obsm` key, present in every data set.
                type: string
              saw_labels:
                description: Whether labels shaped it. If so it is kept off the scoreboard, which it could not take honestly.
                type: boolean
                default: true
        queries:
          description: New data to label from the `sida_plus` reference, by name.
          type: object
          propertyNames: *name
          default: {}
          additionalProperties:
            type: object
            additionalProperties: false
            required: [path]
            properties:
              path:
                description: The query's file.
                type: string
              label:
                description: A column of the query's own labels, used only to tabulate and score it.
                type: string
                not: {enum: [best_label, predicted_label, confident_label, population]}
              batch:
                description: A column of its samples, each of which is judged alone.
                type: string
              layer:
                description: Where its expression is, a layer's name or `raw`, if not in `X`.
                type: string
              values:
                description: What its values are, if that is not to be detected.
                enum: [auto, counts, per_million, normalised, log, log2, log10]
              orthologues:
                description: Whether to match its mouse genes to a human reference's, or the reverse.
                type: boolean
              gene_column:
                description: Its genes' column of symbols.
                type: string
              format:
                description: Its format, if the file's name does not tell.
                enum: [h5ad, zarr, 10x_h5, loom, h5mu, mtx, table, r, npz]
              orientation:
                description: Of a CSV or TSV matrix, if the names do not tell.
                enum: [auto, genes_by_cells, cells_by_genes]
              cell_table:
                description: A table of its cells' columns, joined by cell id.
                type: string
              genes:
                description: The gene list of a Matrix Market file, if it is not beside the matrix.
                type: string
              barcodes:
                description: Its list of cells, likewise.
                type: string
              align:
                description: Whether to remove each sample's offset from the embedding.
                type: boolean
              as_batch:
                description: Adds the layer `corrected`, as this batch of the reference would have measured it.
                type: string
