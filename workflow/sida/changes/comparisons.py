"""The comparisons of a design: each condition against the baseline."""

from collections.abc import Iterator

import numpy as np

from sida.core.design import Design
from sida.core.errors import InputError
from sida.core.messages import choices, counted
from sida.labels.spelling import words

USUAL_BASELINES = frozenset(
    [
        "control",
        "ctrl",
        "ctl",
        "con",
        "baseline",
        "healthy",
        "normal",
        "untreated",
        "unstimulated",
        "unstim",
        "vehicle",
        "mock",
        "sham",
        "dmso",
        "pbs",
        "wt",
        "wildtype",
        "naive",
    ]
)
FEWEST_SAMPLES = 2
FEWEST_CELLS = 10
"""A sample with fewer cells of a type takes no part in that type's tests."""
FDR = 0.05


def baseline_of(design: Design, name: str | None) -> int:
    """The named condition, or else the first that is called as controls are, or else the first."""
    levels = design.levels.tolist()
    if name is None:
        return int(np.argmax([bool(words(level) & USUAL_BASELINES) for level in levels]))
    if name not in levels:
        raise InputError(f"The baseline, {name!r}, is no condition. {choices(name, levels)}")
    return levels.index(name)


def comparisons(
    design: Design, baseline: int, usable: np.ndarray
) -> Iterator[tuple[int, dict[str, object]]]:
    """Each other condition and the start of its row. A `reason` says why it cannot be tested."""
    sizes = np.bincount(design.conditions[usable], minlength=len(design.levels))
    for level in sorted(set(range(len(sizes))) - {baseline}):
        fewest = level if sizes[level] < sizes[baseline] else baseline
        reason = (
            f"{str(design.levels[fewest])!r} has {counted(sizes[fewest], 'usable sample')}, and a "
            f"test needs {FEWEST_SAMPLES}"
        )
        row = {"condition": str(design.levels[level]), "baseline": str(design.levels[baseline])}
        row |= {"samples": sizes[level], "baseline_samples": sizes[baseline]}
        yield level, row | {"reason": reason if sizes[fewest] < FEWEST_SAMPLES else ""}
