"""Leave-one-batch-out mapping: how well an atlas labels a batch that it was built without."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from sida.core.cells import UNLABELLED, Cells
from sida.labels.hierarchy import collapse
from sida.mapping.backproject import back_project
from sida.mapping.folds import Fold, chosen_batches, folds
from sida.mapping.ingest import Centring, Genes, transfer_labels
from sida.mapping.scores import Prediction


@dataclass(frozen=True)
class Projection:
    """A fold's reference as a target batch would measure it: all of it, or these rows and genes."""

    genes: Genes
    rows: np.ndarray | slice = field(default_factory=lambda: slice(None))
    columns: np.ndarray | slice = field(default_factory=lambda: slice(None))


Atlas = Callable[[Fold, str], Projection]


def single_batch(fold: Fold, target: str) -> Projection:
    """The baseline: the target batch alone."""
    rows = np.flatnonzero(fold.reference.expression.batches == target)
    logged = fold.reference.expression.logged[rows].tocsc()
    return Projection(lambda columns: logged[:, columns].toarray(), rows)


def back_projected(embeddings: Mapping[str, np.ndarray]) -> Atlas:
    """All reference batches, corrected through the embedding that was made for each fold."""

    def atlas(fold: Fold, target: str) -> Projection:
        return Projection(back_project(fold.reference.expression, embeddings[fold.key], target))

    return atlas


def decoded(corrected: Callable[[Fold, str], tuple[Genes, np.ndarray]]) -> Atlas:
    """All reference batches, from a model that gives some genes' expression and columns."""

    def atlas(fold: Fold, target: str) -> Projection:
        genes, columns = corrected(fold, target)
        return Projection(genes, columns=columns)

    return atlas


def predict(
    cells: Cells,
    atlas: Atlas,
    *,
    queries: str | int | Sequence[str],
    targets: str | int | Sequence[str],
    centring: Centring,
    seed: int = 0,
) -> Iterator[Prediction]:
    """Labels for each query under each target. The query's own labels are not consulted.

    That includes the collapsing of subtypes, which here follows the reference's batches alone.
    """
    listed = chosen_batches(
        cells, "all" if isinstance(targets, int) else targets, "mapping.targets"
    )
    for fold in folds(cells, queries):
        labels = collapse(fold.reference.labels, fold.reference.parents)
        query = cells.expression.logged[fold.rows]
        others = [name for name in listed if name != fold.query]
        for target in others[:targets] if isinstance(targets, int) else others:
            seen = atlas(fold, target)
            known, asked = labels[seen.rows], query[:, seen.columns]
            if (known != UNLABELLED).any():
                predicted = transfer_labels(seen.genes, known, asked, centring, seed)
                yield Prediction(fold, target, predicted)
