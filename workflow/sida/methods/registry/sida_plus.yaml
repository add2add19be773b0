order: 130
title: SIDA+
summary: Labels, weighed against expression, decide which cells are aligned; types keep their shape.
module: sida.model.fit
input: shared variable genes
labels: any_depth
citation: ""
maps_queries: true
settings:
  dimensions: 50
  separation: 0.7
  sharpening: 0.25
  states: true
  spreads: true
  doubt: true
  infer_depth: true
