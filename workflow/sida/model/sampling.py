"""The cells that a large input is fitted on, and the waves in which all its cells then follow."""

import numpy as np

from sida.core.cells import Cells
from sida.core.groups import even_cap, pair_codes, rows_by_group
from sida.model.constants import FITTING


def fitted_rows(cells: Cells, seed: int) -> np.ndarray | None:
    """Sorted rows, or None for all: as many of each batch, and enough of each label to judge it."""
    expression, rng = cells.expression, np.random.default_rng(seed)
    batch_codes, labels = expression.batch_codes, cells.label_codes + 1
    budget = int(np.clip(FITTING.fitted_share * len(cells), *FITTING.fitted_cells))
    if len(cells) <= budget:
        return None
    even = even_cap(np.bincount(batch_codes), budget)
    groups = pair_codes(batch_codes, labels)
    if design := expression.design:
        groups = pair_codes(groups, design.codes + 1)
    drawn, order = np.zeros(len(cells), dtype=bool), rng.permutation(len(cells))
    for codes, most in (
        (batch_codes, max(even, FITTING.fitted_per_batch)),
        (labels, FITTING.fitted_per_label),
        (groups, FITTING.evidence_cells),
    ):
        for rows in rows_by_group(codes[order]):
            drawn[order[rows[:most]]] = True
    return None if drawn.mean() > FITTING.fitted_whole else np.flatnonzero(drawn)


def are_thin(sampled: np.ndarray, every: np.ndarray, enough: int) -> np.ndarray:
    """For each code from 0, whether the sample has neither `enough` of its cells nor all."""
    sizes = np.bincount(every + 1)[1:]
    return np.bincount(sampled + 1, minlength=len(sizes) + 1)[1:] < np.minimum(sizes, enough)


def waves(batch_codes: np.ndarray) -> list[np.ndarray]:
    """The rows of some whole batches each, or of a part of a very large one."""
    done, waiting = [], []
    for rows in rows_by_group(batch_codes):
        parts = -(-len(rows) // FITTING.most_wave_cells)
        for part in range(parts):
            waiting.append(rows[part::parts])
            if sum(map(len, waiting)) >= FITTING.wave_cells:
                done.append(np.concatenate(waiting))
                waiting = []
    return done + ([np.concatenate(waiting)] if waiting else [])
