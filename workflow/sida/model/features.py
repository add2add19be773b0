"""What the classifier reads from a cell."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

CHUNK_CELLS = 2_048


def chunks(count: int, size: int = CHUNK_CELLS) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def unit_rows(logged: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Rows of unit length, which takes out most of the effect of sequencing depth."""
    lengths = np.sqrt(np.einsum("ij,ij->i", logged, logged))
    return np.divide(logged, np.where(lengths > 0, lengths, 1)[:, None], out=out)


def profiles(logged: sparse.csr_matrix) -> np.ndarray:
    dense = logged.toarray()
    return unit_rows(dense, out=dense)
