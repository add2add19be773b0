"""Subsamples that keep rare groups."""

import numpy as np
import pandas as pd

RARE_GROUP_FLOOR = 60
DEEP_BATCHES = 10


def stratified_sample(
    groups: np.ndarray, size: int, seed: int = 0, floor: int = RARE_GROUP_FLOOR
) -> np.ndarray:
    """Sorted rows: about `size` in proportion, but `floor` of each group that has as many."""
    if len(groups) <= size:
        return np.arange(len(groups))
    rng, drawn = np.random.default_rng(seed), []
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        drawn.append(rng.permutation(rows)[: max(floor, round(len(rows) * size / len(groups)))])
    return np.sort(np.concatenate(drawn))


def covering_sample(types: np.ndarray, batches: np.ndarray, size: int) -> np.ndarray:
    """A sample by type, with cells added so that a type which every batch has stays in them all."""
    rows = stratified_sample(types, size)
    cells = pd.DataFrame({"type": types, "batch": batches})
    common = cells.groupby("type")["batch"].transform("nunique") == cells["batch"].nunique()
    sampled_first = pd.concat([cells.iloc[rows], cells[common].sample(frac=1, random_state=0)])
    return np.union1d(rows, sampled_first.drop_duplicates().index)


def deep_sample(types: np.ndarray, batches: np.ndarray, size: int) -> np.ndarray:
    """About `size` rows of the largest batches alone, for scores that need many cells of one."""
    if len(types) <= size:
        return np.arange(len(types))
    names, sizes = np.unique(batches, return_counts=True)
    largest = names[np.argsort(-sizes, kind="stable")[:DEEP_BATCHES]]
    members = (np.flatnonzero(batches == name) for name in largest)
    drawn = [rows[stratified_sample(types[rows], size // len(largest))] for rows in members]
    return np.sort(np.concatenate(drawn))
