"""The levels of confounding that a study asks for. Light enough for the Snakefile."""

from collections.abc import Iterable

FULL = "full"
PAPER = "paper"
PAPER_BITS = (0.902, 0.733, 0.931, 0.458, 0.849, 0.670)
"""Pancreas 1 to 6 of Ge et al. 2021."""


def levels(requested: Iterable[float | str]) -> dict[str, float | None]:
    """Each split's name and mutual information in bits; None for the whole training set."""
    named: dict[str, float | None] = {}
    for level in requested:
        if level == FULL:
            named[FULL] = None
        elif level == PAPER:
            named |= levels(PAPER_BITS)
        else:
            named[f"mi_{float(level):g}"] = float(level)
    return named
