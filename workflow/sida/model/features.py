"""What the classifier reads from a cell."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

CHUNK_CELLS = 2_048


def chunks(count: int, size: int = CHUNK_CELLS) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def unit_rows(logged: np.ndarray) -> np.ndarray:
    """Rows of unit length, which takes out most of the effect of sequencing depth."""
    lengths = np.sqrt(np.einsum("ij,ij->i", logged, logged))
    return logged / np.where(lengths > 0, lengths, 1)[:, None]


def profiles(logged: sparse.csr_matrix) -> sparse.csr_matrix:
    """`unit_rows` of a sparse matrix."""
    squares = sparse.csr_matrix((logged.data**2, logged.indices, logged.indptr), logged.shape)
    lengths = np.sqrt(squares @ np.ones(logged.shape[1], dtype=logged.dtype))
    squares.data = logged.data / np.repeat(lengths, np.diff(logged.indptr))
    return squares
