"""Make type and batch depend on each other by removing whole (type, batch) blocks of cells."""

import numpy as np
from scipy.special import xlogy

TOLERANCE = 0.02
FEWEST_CELLS = 20
ATTEMPTS = 100


def _nlogn(counts: np.ndarray) -> np.ndarray:
    return xlogy(counts, counts) / np.log(2)


def mutual_information(table: np.ndarray) -> float:
    """In bits, between the rows and columns of a table of counts."""
    from sklearn.metrics import mutual_info_score  # slow to load, and most fits need none

    return float(mutual_info_score(None, None, contingency=table) / np.log(2))


def _after_each_change(kept: np.ndarray, change: np.ndarray) -> np.ndarray:
    """For each block, the mutual information if it alone changed by its entry of `change`."""

    def summed(counts: np.ndarray) -> np.ndarray:
        return _nlogn(counts).sum() - _nlogn(counts) + _nlogn(counts + change)

    types, batches = kept.sum(axis=1, keepdims=True), kept.sum(axis=0, keepdims=True)
    total = np.maximum(kept.sum() + change, 1)
    return (summed(kept) - summed(types) - summed(batches)) / total + np.log2(total)


def _descend(table: np.ndarray, target: float, rng: np.random.Generator) -> np.ndarray:
    """Remove or restore random blocks, favouring those that help most, while any helps."""
    kept = table.copy()
    floor = np.minimum(table.max(axis=1, keepdims=True), FEWEST_CELLS)
    while (miss := abs(mutual_information(kept) - target)) > TOLERANCE:
        change = np.where(kept > 0, -table, table)
        gain = miss - np.abs(_after_each_change(kept, change) - target)
        types_stay = kept.sum(axis=1, keepdims=True) + change >= floor
        batches_stay = kept.sum(axis=0) + change > 0
        gain = np.where(types_stay & batches_stay & (gain > 1e-9), gain, 0).ravel()
        if not gain.any():
            break
        block = rng.choice(gain.size, p=gain / gain.sum())
        kept.flat[block] += change.flat[block]
    return kept


def choose_blocks(table: np.ndarray, target: float, rng: np.random.Generator) -> np.ndarray:
    """Which blocks of a types × batches table to keep, for a mutual information near `target`.

    Every batch keeps a type, and every type keeps `FEWEST_CELLS` or as many as its largest block.
    Of the attempts within `TOLERANCE`, the one with most cells wins; failing any, the nearest.
    """

    def rank(kept: np.ndarray) -> tuple[float, int]:
        return max(abs(mutual_information(kept) - target), TOLERANCE), -int(kept.sum())

    return min((_descend(table, target, rng) for _ in range(ATTEMPTS)), key=rank) > 0
