$schema: https://json-schema.org/draft/2020-12/schema
description: One row of a sample sheet, which is one data set.
type: object
additionalProperties: false
required: [dataset, path]
properties:
  dataset:
    type: string
    description: A name for the data set, used by no other row.
  path:
    type: string
    description: >-
      The matrix, as a file, a folder or a URL. `archive.tar.gz::inner/path` names something inside
      a tar or zip archive.
  checksum:
    type: string
    pattern: &checksum "^((sha256:)?[0-9a-fA-F]{64}|(md5:)?[0-9a-fA-F]{32})$"
    description: The SHA-256 or MD5 of `path` (of the whole archive, for a member), in hexadecimal.
  format:
    enum: [h5ad, zarr, 10x_h5, loom, h5mu, mtx, table, r, npz]
    description: The matrix's format, where its name does not tell.
  slot:
    type: string
    description: >-
      Where the values are: `X` (the default), `raw` or a layer's name. In an R or npz file, the
      name of the matrix.
  values:
    enum: [auto, counts, per_million, normalised, log, log2, log10]
    description: >-
      What the values are. `log` is ln(1 + x), and `log2` and `log10` are of 1 + x too. The default,
      `auto`, decides from the matrix.
  orientation:
    enum: [auto, genes_by_cells, cells_by_genes]
    description: >-
      Whether the rows of a text or R matrix are genes or cells. The default, `auto`, decides from
      the cell table or the names.
  batch_column:
    type: string
    description: >-
      The cells' column that holds their batch, or several separated by `|`. Without it, the data
      set is one batch.
  batch:
    type: string
    description: >-
      The name of that one batch, if it is not the data set's name. Rows with the same name form
      one batch.
  label_column:
    type: string
    description: The cells' column that holds their type. Without it, the data set is unlabelled.
  unlabelled:
    type: string
    description: Further labels that mean "no label" in this data set, separated by `|`.
  condition_column:
    type: string
    description: The cells' column that holds a treatment or disease, which is kept and tested.
  condition:
    type: string
    description: The condition of all the data set's cells, in place of such a column.
  sample_column:
    type: string
    description: >-
      The cells' column that holds the biological replicate, such as the donor. A name is one
      replicate in all data sets. Without it, a lone batch column is the replicate.
  covariate_column:
    type: string
    description: >-
      The cells' columns that the tests of a condition adjust for, as in `age|sex`. They are not
      removed from the embedding.
  study_column:
    type: string
    description: >-
      The cells' column that says whose labels they have, in a file that joins several studies.
      Without it, the data set is one study.
  keep:
    type: string
    pattern: "^[^=;]+=[^;]*(;[^=;]+=[^;]*)*$"
    description: >-
      The cells to use, such as `tech=celseq|celseq2; quality!=low`. The others are listed in the
      ledger.
  name_pattern:
    type: string
    description: >-
      A regular expression on cell names, whose named groups become columns, such as
      `^(?P<age>[^_]+)_(?P<type>[^_]+)`.
  gene_column:
    type: string
    description: The genes' column that holds their symbols, if the gene names are something else.
  gene_id_column:
    type: string
    description: The genes' column that holds stable ids. Ensembl ids are found without it.
  gene_case:
    enum: [as_given, upper]
    description: "`upper` puts the symbols in capitals. For mouse and human, `orthologues` is better."
  orthologues:
    enum: [human, mouse]
    description: The species whose orthologues this data set's mouse or human genes become.
  cell_table:
    type: string
    description: >-
      A table of the cells' columns (text, xlsx, an R data frame or an h5ad file), joined by cell
      id. A file, URL or archive member.
  cell_id_column:
    type: string
    description: The cell table's column of ids. By default, the one that matches the matrix.
  cell_table_checksum:
    type: string
    pattern: *checksum
    description: The SHA-256 or MD5 of `cell_table`, in hexadecimal.
  genes:
    type: string
    description: The gene list of a Matrix Market file, if it does not lie beside the matrix.
  genes_checksum:
    type: string
    pattern: *checksum
    description: The SHA-256 or MD5 of `genes`, in hexadecimal.
  barcodes:
    type: string
    description: The cell list of a Matrix Market file, if it does not lie beside the matrix.
  barcodes_checksum:
    type: string
    pattern: *checksum
    description: The SHA-256 or MD5 of `barcodes`, in hexadecimal.
  note:
    type: string
    description: Free text, such as the study's credit. Nothing reads it.
