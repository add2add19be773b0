"""scDGN's pairs: same batch and another type, or same type and another batch."""

import numpy as np

NO_PARTNER = -1


def draw_partners(
    label_codes: np.ndarray, batch_codes: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The row of one partner for each cell, or `NO_PARTNER`.

    A fair coin picks the kind of pair. As in the authors' program, a cell with no partner in its
    batch falls back on its type, but not the reverse.
    """
    in_batch = _draw(batch_codes, label_codes, rng)
    in_type = _draw(label_codes, batch_codes, rng)
    heads = rng.random(len(label_codes)) < 0.5
    return np.where(heads & (in_batch != NO_PARTNER), in_batch, in_type)


def _draw(same: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, a uniform choice among those equal to it in `same` and unequal in `other`.

    Once rows are sorted, these are its group's range less its own block's, so none are listed.
    """
    width = int(other.max()) + 1
    group = same.astype(np.int64) * width
    block = group + other
    order = np.argsort(block, kind="stable")
    start, gap_start, gap_end, end = (
        np.searchsorted(block[order], bound) for bound in (group, block, block + 1, group + width)
    )
    gap = gap_end - gap_start
    choices = end - start - gap
    position = start + rng.integers(np.maximum(choices, 1))
    position += np.where(position >= gap_start, gap, 0)
    return np.where(choices > 0, order[np.minimum(position, len(order) - 1)], NO_PARTNER)
