"""Every constant of sida_plus. docs/model.md has the equations in which they stand."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Applying:
    """Those that a reference's answers depend on. Each reference keeps and uses its own."""

    scale_precision: float = 100.0
    """A cell may be a fainter or stronger copy of its type's mean, by about a tenth."""
    depth_weight: float = 0.4
    """Counting noise weakens a shallow cell's match with any type, which is not novelty."""
    angle_weight: float = 0.2
    rival_weight: float = 0.2
    faintness_weight: float = 1.0
    blend_novelty: float = 0.9
    """The most novelty that a cell can have if two known types explain it."""
    empty_novelty: float = 10.0
    least_error: float = 1e-4
    """No type's probability is taken as nearer to 0 or 1 than this."""
    type_term: float = 0.3
    """Small, so that the calibration shrinks a type's own term more than the others."""
    query_prior_cells: float = 5.0
    """A type's own shift and spread are shrunk to the whole query's by this many cells."""
    umap_neighbours: float = 9.0


APPLYING = Applying()
