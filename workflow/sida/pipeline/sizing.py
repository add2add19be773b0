"""How much memory and time a job asks a cluster for. Each retry doubles the request.

Rules and methods state what they use for each GB of data; `scripts/benchmark` measures it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

IDLE_MB = 2000
"""A process that has imported the scientific libraries, with the work that does not grow."""
HELD_MB = 600
"""A larger matrix is read by blocks."""
CELLS_SHARE = 0.3
"""Ids, labels and embeddings, as a share of a matrix of 600 genes a cell."""
START_MINUTES = 10
MEMORY_MARGIN, TIME_MARGIN = 1.5, 3
SMALLEST_GB = 0.2
"""Networks take a fixed number of steps, so below this size their time stops falling."""
LONGEST_MINUTES = 2 * 24 * 60
ASSUMED_BATCHES = 10
SCOREBOARD_FITS, SEARCHED_SETTINGS = 6, 4


def memory_mb(copies: float, data_mb: float, attempt: int, whole_mb: float = 0) -> int:
    """`whole_mb` of the data cannot be read by blocks."""
    held = copies * max(min(data_mb, HELD_MB), whole_mb) + min(copies, 1) * CELLS_SHARE * data_mb
    return round(IDLE_MB + MEMORY_MARGIN * held) * 2 ** (attempt - 1)


def minutes(per_gb: float, data_mb: float, attempt: int) -> int:
    first = START_MINUTES + TIME_MARGIN * per_gb * max(SMALLEST_GB, data_mb / 1000)
    return min(round(first) * 2 ** (attempt - 1), LONGEST_MINUTES)


def batch_count(setting: str | int | Sequence[str]) -> int:
    """How many batches `all`, a number or a list of names stands for."""
    if isinstance(setting, str):
        return ASSUMED_BATCHES
    return setting if isinstance(setting, int) else len(setting)


def trainings(holdouts: Mapping[str, Any]) -> int:
    """How many a job has, from the `holdouts` of its plan. Validation batches bring a search."""
    if "repeats" in holdouts:
        return holdouts["repeats"] * (SEARCHED_SETTINGS if holdouts["validation"] else 1)
    if holdouts["kind"] == "scoreboard":
        return SCOREBOARD_FITS * holdouts["supervised"] + holdouts["unlabelled"] + holdouts["given"]
    return batch_count(holdouts.get("queries", 1))
