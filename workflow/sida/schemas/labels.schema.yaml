$schema: https://json-schema.org/draft/2020-12/schema
description: One row of a label table, which says what one original label means.
type: object
additionalProperties: false
required: [original, cell_type]
properties:
  original:
    type: string
    description: A label as a data set spells it.
  cell_type:
    type: string
    description: The one spelling of that type, at the same depth. `unknown` removes the label.
  parent:
    type: string
    description: The next coarser type. Empty leaves it to the ontology, and `none` is the top.
  term:
    type: string
    description: The Cell Ontology id or name of `cell_type`, or `none`. It overrides the match.
  dataset:
    type: string
    description: The only data set or study that this row is for. It wins over a row without one.
  locked:
    type: string
    description: With `yes`, these cells keep `cell_type` as their inferred label.
  cells:
    type: string
    description: The number of cells. Nothing reads it.
  proposed:
    type: string
    description: The row as sida wrote it, so that it can tell your edits. Leave it as it is.
  members:
    type: string
    description: The cells of a population, as sida wrote them. Leave it as it is.
  evidence:
    type: string
    description: Free text on why the row is right. Nothing reads it.
