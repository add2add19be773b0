"""Populations of cells that no label names, and their marker genes."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from sida.core import markers
from sida.model.constants import Constants
from sida.model.linalg import TINY, group_means, kmeans, nearest_centre

COLUMNS = ["population", "cells", "samples", "nearest_type", "under", "novelty", "state", "genes"]
STATES = {
    "cycling": r"MKI67|TOP2A|STMN1|TYMS|PCNA|BIRC5|UBE2[CST]|NUSAP1|TPX2|CDK1|CDC\d+|CDCA\d|CDKN3"
    r"|CENP.|CCN[AB]\d|MCM\d+|HMGB[123]|TUB(A1B|B|B4B)|RRM[12]|PCLAF|KIAA0101|CKS(1B|2)|SMC[24]"
    r"|ASPM|PTTG1|TK1|DUT|H2A(FZ|Z1)|HIST1H\w+|H4C\d+|AURK[AB]|PLK1|KIF\d+\w?|NDC80|PRC1|ZWINT",
    "stressed": r"FOSB?|JUN[BD]?|EGR1|ATF3|IER[235]|HSP[ABDEH9]\w+|DNAJ[AB]\d|DUSP1|ZFP36|BAG3"
    r"|NR4A[123]|PPP1R15A|UB[BC]|BTG2|SOCS3|KLF[246]|GADD45[BG]|DDIT3",
    "mitochondrial": r"MT-\w+|MTRNR2L\d+",
}
"""Genes that rise in any type of cell. A population is in a state if half its markers are these."""


def joined(points: np.ndarray, clusters: np.ndarray, constants: Constants) -> np.ndarray:
    """Each cluster's population, by average linkage of those within their cells' scatter."""
    centres = group_means(points, clusters)
    if len(centres) == 1:
        return np.zeros(1, dtype=int)
    residuals = points - centres[clusters]
    within = residuals.T @ residuals / len(points)
    within += (np.trace(within) / len(points) + TINY) * np.eye(len(within))
    tree = linkage(centres @ np.linalg.cholesky(np.linalg.inv(within)), "average")
    return fcluster(tree, constants.population_distance, "distance") - 1


class Populations(NamedTuple):
    centres: np.ndarray
    codes: np.ndarray
    """Each centre's population, or -1 if that has too few cells."""

    @classmethod
    def among(
        cls, points: np.ndarray, constants: Constants, rng: np.random.Generator
    ) -> "Populations":
        """Of cells that fit no type."""
        if len(points) < constants.enough_cells:
            return cls(np.zeros((1, points.shape[1]), np.float32), np.full(1, -1))
        centres = kmeans(
            points, min(len(points) // constants.enough_cells, constants.most_clusters), rng
        )
        used, clusters = np.unique(nearest_centre(points, centres), return_inverse=True)
        codes = joined(points, clusters, constants)
        large = np.bincount(codes[clusters]) >= constants.enough_cells
        return cls(centres[used], np.where(large, np.cumsum(large) - 1, -1)[codes])

    def of(self, points: np.ndarray) -> np.ndarray:
        return self.codes[nearest_centre(points, self.centres)]


def by_size(codes: np.ndarray, least: int, word: str = "new") -> pd.Categorical:
    """The cells' populations as "new 1", "new 2" and so on, largest first.

    The code -1 is missing, and so is one that fewer than `least` cells have.
    """
    codes = np.where(np.bincount(codes + 1)[codes + 1] < least, -1, codes)
    sizes = np.bincount(codes + 1)[1:]
    ranks = np.append(np.argsort(np.argsort(-sizes, kind="stable")), -1)
    names = [f"{word} {rank + 1}" for rank in range(np.count_nonzero(sizes))]
    return pd.Categorical.from_codes(ranks[codes], pd.Index(names, object))


def describe(
    cells: pd.DataFrame,
    rows: np.ndarray,
    logged: sparse.csr_matrix,
    genes: np.ndarray,
    constants: Constants,
    **known: Any,
) -> pd.DataFrame:
    """A row for each population. `logged` has all genes of the cells at `rows`.

    `cells` has each cell's `population`, `sample`, `nearest_type`, `under` and `novelty`.
    `known` goes to `markers.leading`.
    """
    records, seen = [], cells.iloc[rows]
    for name, own in cells.groupby("population", observed=True):
        nearest, under = (own[key].mode().iloc[0] for key in ("nearest_type", "under"))
        inside = (seen["population"] == name).to_numpy()
        alike = (seen["population"].isna() & (seen["nearest_type"] == nearest)).to_numpy()
        rivals = [each for each in (alike, ~inside) if each.sum() >= constants.enough_cells]
        top = (
            genes[markers.leading(logged, inside, rivals, **known)].tolist() if inside.any() else []
        )
        states = [
            state
            for state, pattern in STATES.items()
            if 2 * sum(bool(re.fullmatch(pattern, gene, re.I)) for gene in top) >= max(len(top), 1)
        ]
        samples = own["sample"].value_counts()
        described = (
            ", ".join(samples.index[samples > 0]),
            nearest,
            under,
            own["novelty"].dropna().median(),
        )
        records.append((name, len(own), *described, "".join(states), ", ".join(top)))
    kinds = dict.fromkeys(COLUMNS, object) | {"cells": int, "novelty": float}
    return pd.DataFrame(records, columns=COLUMNS).astype(kinds)
