"""The constants of sida_plus. docs/model.md has the equations in which they stand.

A fit takes them as an argument, and a reference keeps and uses its own.
"""

import json
from dataclasses import dataclass
from pathlib import Path

CALIBRATION = Path(__file__).with_name("calibration.json")
"""The weights of three logistic models. scripts/benchmarks/calibrate.py fits them."""
_FITTED = json.loads(CALIBRATION.read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Constants:
    # Sizes, which bound time and memory
    pool_cells: int = 100_000
    """So many cells of a large input are searched for rare ones."""
    sketch_cells: int = 20_000
    """The model is fitted on about so many."""
    outlier_share: float = 0.1
    """This share of them are the pool's most unusual cells."""
    label_cells: int = 100
    """The sketch has at least so many of each label."""
    covariance_cells: int = 8_000
    wave_cells: int = 25_000
    """Whole batches are annotated and aligned together, up to about so many cells."""

    # Evidence
    enough_cells: int = 10
    """The fewest cells that make a population, or a second type under one label."""
    half_weight_cells: float = 20.0
    """The mean of n cells has the weight n / (n + this)."""
    enough_genes: int = 5
    """A cell that expresses fewer of the model's genes is given no name."""

    # Alignment
    cluster_axes: int = 30
    most_clusters: int = 50
    diversity: float = 2.0
    """Harmony's θ: how strongly the first clusters are pushed to hold every batch."""
    cluster_ridge: float = 0.2
    """A batch's shift in a cluster is shrunk by this share of the cells expected there."""
    anchor_ridge: float = 0.3
    """Holds each anchor's offset to its batch's."""
    state_cells: int = 30
    most_states: int = 20
    softness: float = 3.0
    """The variance that assigns cells to states, as a multiple of that seen within states."""
    prior_cells: float = 2.0
    """Each level's shift is shrunk to the level above by so many cells."""
    rigid_variance: float = 3.0
    """A type's axis with this multiple of its mean variance is half protected from local shifts."""
    alignment_rounds: int = 8
    least_membership: float = 0.01
    type_ridge: float = 0.5
    """Types are told apart as far as they differ beyond this multiple of their means' noise."""

    # The discriminant
    within_factors: int = 30
    batch_factors: int = 50
    variance_floor: float = 2.0
    """Added to each gene's variance, as a multiple of the mean variance."""
    cluster_trust: float = 0.35
    """The weight of batch effects that are read from clusters, which may mix two types."""
    scale_precision: float = 100.0
    """A cell may be a fainter or stronger copy of its type's mean, by about a tenth."""
    drift: float = 0.04
    """The variance of a type's move in a new batch, over its squared distance to another.

    At 0, scores are not tempered at all."""
    shift_prior: float = 3.0
    """A batch's shift in the discriminant is shrunk to zero by so many types' worth."""
    missing_gene_ridge: float = 1.0
    """Steadies the estimate of what a cell's missing genes would have added to its products."""
    prior_power: float = 0.6
    """Types are expected between their observed shares (1) and equal shares (0)."""

    # Names and labels
    significance: float = 1e-6
    """A study's labels count if random ones would differ as much with at most this probability."""
    alike: float = 0.9
    """The dissimilarity up to which two names are tried as a pair."""
    related: float = 0.275
    """That up to which two types are reported as related."""
    matching_weights: tuple[float, ...] = tuple(_FITTED["matching_weights"])
    vote_power: float = 2.0
    """The weight of the labels in a cell's cluster, which spans batches, in its first call."""
    least_lump: float = 0.05
    """The least share of a label's cells that a type of another branch must hold."""
    noise_rate: float = 0.02
    """The share of labels that are expected to be wrong at random."""
    em_rounds: int = 3
    likely: float = 0.6
    """The probability that a name needs, for a cell with no label or a broader one."""
    confident: float = 0.8
    """That which makes a mapped cell's `confident_label`."""
    sure: float = 0.9
    """That which moves a cell off its label's branch."""

    # Novelty
    neighbourhood_cells: int = 13
    neighbourhood_axes: int = 20
    partitions: int = 3
    usual_quantile: float = 0.2
    """A sample's usual misfit is this quantile of its cells'."""
    misfit_floor: float = 0.05
    span_floor: float = 0.002
    """Added to the two kinds of misfit before their logarithms are taken."""
    novelty_limit: float = _FITTED["novelty_limit"]
    """The probability of a new type above which a cell is unknown."""
    population_limit: float = 0.6
    """The same for a population in an atlas, where a false one would go unaligned."""
    population_distance: float = 6.0
    """Two populations lie more standard deviations apart than this."""
    novelty_weights: tuple[float, ...] = tuple(_FITTED["novelty_weights"])
    confidence_weights: tuple[float, ...] = tuple(_FITTED["confidence_weights"])
    zero_filled: float = 0.1
    """A sample was filled with zeros if it lacks this share of the genes that all types express."""
