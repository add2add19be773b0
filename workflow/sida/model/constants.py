"""The constants of sida_plus. docs/model.md has the equations in which they stand.

Only counts of iterations and guards against rounding are left beside their code.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fitting:
    """Those of the fit. A reference records them, and does not need them again."""

    # Samples, which bound the time
    fitted_cells: tuple[int, int] = (20_000, 100_000)
    fitted_share: float = 0.1
    """The fit is of this share of the cells, within those bounds, and as many of each batch."""
    fitted_per_batch: int = 100
    fitted_per_label: int = 300
    """But at least so many, and `evidence_cells` of each label in each batch."""
    fitted_whole: float = 0.7
    """A sample of more than this share saves nothing."""
    own_axes_cells: int = 1_000
    """If the sample has fewer of some batch, batches are dealt into `pools` for their axes."""
    most_own_axes: int = 200
    """So they are if there are more batches than this."""
    pools: int = 10
    lump_cells: int = 250
    """A sample with so many of a group can rule out that it holds a second type."""
    wave_cells: int = 12_000
    most_wave_cells: int = 50_000
    axes_cells: int = 200_000
    axes_cells_per_batch: int = 4_000
    covariance_cells: int = 10_000
    first_pass_cells: int = 5_000
    calibration_cells: int = 5_000
    clustering_cells: int = 5_000
    folds: int = 5

    # Axes of expression
    axes_per_batch: int = 30
    outside_share: float = 0.5
    """What is kept of a cell's variation outside its batch's own axes, which is mostly noise."""

    # The discriminant
    within_factors: int = 50
    batch_factors: int = 100
    effect_groups: int = 300
    """The batch factors come from about so many groups, the largest of each type."""
    own_factors: int = 3
    own_share: float = 0.2
    """The weight of a type's own batch effects, on top of those that all types share."""
    variance_floor: float = 2.0
    """Added to each gene's variance, as a multiple of the mean variance."""
    half_weight_cells: float = 20.0
    """A group of n cells has the weight n / (n + this) in its type's mean and its batch's shift."""
    rare_cells: int = 5
    """A group with fewer cells cannot be checked against itself."""

    # Matching groups to types. Dissimilarity is 0 for equal profiles and 1 for unrelated ones.
    same_type: float = 0.2
    new_type: float = 0.65
    """Between these two lies the limit under which two names are taken for one type."""
    own_names_tolerance: float = 3.0
    shared_names_tolerance: float = 1.2
    """That limit over the usual match's dissimilarity, where no name recurs and where all do."""
    least_groups: int = 3
    """A batch with fewer matches cannot show its shift, and is matched by spelling alone."""
    usual_matches: int = 3
    """How many matches the other batches' usual one counts for, beside a batch's own."""
    doubtful_name: float = 0.45
    overruling_margin: float = 0.25
    """A name is overruled past the first dissimilarity, if another type fits this much better."""
    unrelated: float = 0.85
    """Past this, a group that fits no type is a new one, although another batch uses its name."""
    least_strength: float = 0.5
    """A new type lies at least this share of a usual type's squared distance from the centre."""
    least_agreement: float = 0.3
    """Below this agreement with expression, a batch's names are its own."""
    least_number_agreement: float = 0.9
    """The same for names that are cluster numbers, which agree in part by chance."""
    large_share: float = 0.15
    """A group with this share of its batch is not made of stray labels."""
    least_f_ratio: float = 1.5
    """A batch's groups must differ by this multiple of their noise for its labels to count."""
    shift_prior: float = 0.2
    """A batch's shift is shrunk to zero by this much group weight."""
    evidence_cells: int = 10
    """The fewest cells that can overrule a name, or be a second type under one."""
    blended_types: int = 4
    """A group that matches no type is tried as a blend of this many."""
    least_span: float = 0.25
    """Its cells must then show this share of the variance that two of them would give."""
    unnamed_ratio: float = 1.75
    """A new type lies this much further from any known one than its batch's other groups do."""
    cohesion: float = 0.88
    """And this share of its cells is more like the others than like any known type."""
    cells_per_cluster: int = 20
    most_clusters: int = 15

    # Each batch's confusion of types
    least_kappa: float = 0.1
    """Labels are set aside if expression predicts them no better than this, within batches."""
    composition_prior_cells: float = 5.0
    """Each batch's shares of types are shrunk to the overall ones by this many cells."""
    noise_prior_cells: float = 20.0
    least_lump: float = 0.05
    """The least share of a group that a second type must hold."""
    surely_wrong: float = 0.9
    """A cell that is this likely to be of a type that its label does not stand for teaches none."""
    least_change: float = 0.01
    """The discriminant is fitted once more if this share of the cells has changed its type."""

    # Alignment
    type_prior_cells: float = 2.0
    state_prior_cells: float = 0.3
    cells_per_state: int = 30
    most_states: int = 20
    state_repeats: int = 3
    state_softness: float = 3.0
    """The variance that assigns cells to states, as a multiple of that seen within states."""
    private_ratio: float = 5.0
    """A batch's leading axis is its own at this multiple of the others' share of variance."""
    two_modes: float = 0.75
    """And if a cut in two explains this share of the variance on it; of a Gaussian's, 0.64."""
    size_power: float = 0.7
    shape_power: float = 0.5
    """How much of a batch's difference in a type's total variance, and in shape, is taken out."""
    size_prior_cells: float = 10.0
    shape_prior_cells: float = 100.0
    shape_cells: float = 40.0
    """Fewer cells show too little of a shape, and are matched in size alone."""
    harmony_theta: float = 2.0
    covariance_floor: float = 0.1
    """Added to the variance in every direction, as a share of the mean variance."""

    # The reference's calibration, encoder and decoder
    cells_per_fold: int = 4_000
    pooled_batch_cells: int = 50
    """Held-out batches with fewer cells are judged together."""
    degraded_cells: int = 500
    """So many cells of each fold are also tried shallow, and with few genes."""
    shallow_counts: tuple[int, int] = (20, 500)
    few_genes: float = 0.25
    judged_batch_cells: int = 1_000
    half_weight_batch_cells: int = 200
    """A held-out batch of this size has half the weight of a very large one."""
    prior_power: float = 0.5
    """A query's shares of types are expected between the reference's (1) and equal shares (0)."""
    deep_quantile: float = 0.9
    inverse_temperatures: tuple[float, float] = (0.01, 1.0)
    least_chance: float = 1e-3
    """Limits the pull of a wrong label on the temperature."""
    known_quantiles: tuple[float, float] = (0.985, 0.9)
    """The limits' place among a typical new batch's known cells, for one type and for a blend."""
    usual_novelty: float = 0.7
    """The limit is raised if the second of those quantiles of its neighbourhoods is above this."""
    least_novelty_spread: float = 0.2
    least_error_rate: float = 0.02
    encoder_cells: int = 30_000
    encoder_ridge: float = 1e-4
    """The penalty of the maps that all batches share, as a share of their input's mean square."""
    departure_prior_cells: int = 20
    harmless_doubts: float = 0.02
    """Doubted labels rarer than this are hard cases more than errors, and are learnt from."""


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

    # Novelty from a cell's neighbours in its own sample. With none, each cell is judged alone.
    neighbours: float = 20.0
    context_cells: float = 5_000.0
    """The most cells of one sample that serve as neighbours."""
    all_context_cells: float = 200_000.0
    own_axes: float = 30.0
    reach: float = 0.35
    """Neighbours lie within this share of the usual squared distance between two types."""
    full_neighbours: float = 10.0
    """With fewer within reach, a cell's own novelty counts in proportion."""
    span_weight: float = 0.55
    profile_weight: float = 0.9
    group_limit: float = -1.99
    """Where the weighted sum of a neighbourhood's misfits makes it unknown."""
    blend_penalty: float = 1.0
    core_share: float = 0.25
    """The cells of a type that fit it best are its core in this sample."""
    apart_distance: float = 0.8
    apart_noise: float = 0.12
    apart_misfit: float = 0.4
    """A neighbourhood sits apart from that core if its squared distance exceeds these shares of a
    usual type's from the centre and of a cell's noise, and it fits worse by this much."""
    contrast_limit: float = 2.95
    """Or if its misfit above the sample's best, its distance and its worse fit add up to this."""
    shallow: float = 1.0
    """A cell is shallow past this logarithm of how many fewer genes it has than a deep one.
    An atlas whose own cells are more even in depth lowers it."""
    shallow_weight: float = 1.0
    """Its novelty is then divided by 1 + this × the fourth power of the excess."""
    support_weight: float = 0.6
    support_offset: float = 0.4
    """The log odds of a cell's label are this weight × its own plus its neighbours', + this."""
    known_slope: float = 12.0
    """The log odds that the reference has a cell's type are this × (1 − novelty)."""
    shared_neighbours: float = 0.25
    """Two unknown cells that share this much of their neighbours are of one population."""
    two_populations: float = 0.8
    """One is cut in two where that explains this share of the variance on a leading axis."""
    population_cells: float = 10.0
    population_novelty: float = 1.15
    same_population: float = 0.6
    """Two samples' populations are one if their departures from the types correlate this well."""
    sure: float = 0.8
    """The probability that `confident_label` needs."""
    zero_filled: float = 0.1
    """A sample was filled with zeros if it lacks this share of the genes that all types express."""


FITTING, APPLYING = Fitting(), Applying()
