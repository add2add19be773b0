"""Data sets with so few genes that the others should not be cut down to them."""

from collections import Counter

import numpy as np
from scipy import sparse

from sida.core.blocks import over
from sida.core.findings import Findings
from sida.core.messages import listed
from sida.harmonise.dataset import Examined
from sida.harmonise.shared_genes import Shared

LEAST_SHARE = 0.5
"""A data set is narrow if its genes hold under this share of the widest one's non-zero values."""


def _detected(block: sparse.csr_matrix) -> np.ndarray:
    return np.bincount(block.indices, minlength=block.shape[1])


def _narrow(parts: list[Examined], shared: Shared) -> list[str]:
    usage: Counter[str] = Counter()
    for part in parts:
        assert part.values is not None
        keys = shared.keys[part.dataset.name]
        seen = np.sum([own for _, own in over(part.values, _detected)], 0) / len(part.barcodes)
        usage.update(dict(zip(keys, seen.tolist(), strict=True)))
    held = {name: sum(usage[k] for k in set(keys) if k) for name, keys in shared.keys.items()}
    return [name for name, own in held.items() if own < LEAST_SHARE * max(held.values())]


def narrow_datasets(parts: list[Examined], shared: Shared, findings: Findings) -> list[str]:
    """None unless they hold under half of the cells."""
    if len(parts) < 2 or any(part.values is None or part.genes is None for part in parts):
        return []
    narrow = _narrow(parts, shared)
    cells = [len(part.barcodes) * (1 if part.dataset.name in narrow else -1) for part in parts]
    if not narrow or sum(cells) >= 0:
        return []
    few, many = (len(shared.in_all(but)[0]) for but in ((), narrow))
    findings.caveat(
        f"Only {few:,} genes are shared with {listed(narrow)}. The default method is fitted on the "
        f"{many:,} that the others share, and then extended with those cells. The other methods "
        "use the few."
    )
    return narrow
