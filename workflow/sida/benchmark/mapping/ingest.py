"""Label transfer as by `scanpy.tl.ingest`, prepared as in the SIDA paper.

That is a vote of 15 neighbours on the reference's components. Here the search is exact, which at
these sizes is quicker than compiling scanpy's.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import mode
from sklearn.decomposition import PCA

from sida import preprocess
from sida.core.cells import UNLABELLED
from sida.core.neighbours import nearest

Logged = Callable[[np.ndarray], np.ndarray]
"""Gives dense ln(1 + counts per 10,000) of all reference cells for some gene columns."""

LN_10 = np.float32(np.log(10))
GENE_CHUNK = 256
NEIGHBOURS = 15
FEWEST_GENES = 50
MEAN_RANGE, LEAST_DISPERSION = (0.0125, 3), 0.5  # the defaults of scanpy's highly_variable_genes


def _dispersed(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    low, high = np.expm1(MEAN_RANGE)
    scores = preprocess.normalised_dispersion(mean, variance)
    return (low < mean) & (mean < high) & (scores > LEAST_DISPERSION)


def mapping_genes(reference: Logged, query: sparse.csr_matrix) -> np.ndarray:
    """Genes variable on both sides; where those are too few, the reference's most variable.

    As in the authors' notebook, the rule that is meant for natural logs is given log10 values.
    """
    chunks = np.array_split(np.arange(query.shape[1]), -(-query.shape[1] // GENE_CHUNK))
    unlogged = (np.expm1(reference(chunk) / LN_10) for chunk in chunks)
    mean, variance = np.hstack([(part.mean(axis=0), part.var(axis=0)) for part in unlogged])
    both = _dispersed(mean, variance) & _dispersed(*preprocess.unlogged_moments(query / LN_10))
    if both.sum() >= FEWEST_GENES:
        return np.flatnonzero(both)
    scores = preprocess.normalised_dispersion(mean, variance)
    return np.sort(np.argsort(-scores)[: preprocess.VARIABLE_GENES])


def transfer_labels(
    reference: Logged,
    labels: np.ndarray,
    query: sparse.csr_matrix,
    centring: str = "reference",
    seed: int = 0,
) -> np.ndarray:
    """A label for each log-normalised query cell, from the labelled reference cells."""
    labelled, genes = labels != UNLABELLED, mapping_genes(reference, query)
    if labelled.sum() <= NEIGHBOURS:  # every cell would get the same voters
        return np.full(query.shape[0], pd.Series(labels[labelled]).mode()[0])
    known, asked = reference(genes)[labelled], query[:, genes]
    pca = PCA(min(preprocess.COMPONENTS, min(known.shape) - 1), random_state=seed)
    atlas = pca.fit_transform(known)
    centre = pca.mean_ if centring == "reference" else np.asarray(asked.mean(axis=0)).ravel()
    new = asked @ pca.components_.T - centre @ pca.components_.T
    names, codes = np.unique(labels[labelled], return_inverse=True)
    return names[mode(codes[nearest(atlas, new, NEIGHBOURS)[1]], axis=1).mode]
