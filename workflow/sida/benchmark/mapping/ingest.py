"""Label transfer by `scanpy.tl.ingest`, prepared as in the SIDA paper."""

from collections.abc import Callable

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from scipy import sparse
from sklearn.decomposition import PCA

from sida import preprocess
from sida.core.cells import UNLABELLED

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


def _as_anndata(points: np.ndarray) -> ad.AnnData:
    return ad.AnnData(np.ascontiguousarray(points, dtype=np.float32))


def transfer_labels(
    reference: Logged,
    labels: np.ndarray,
    query: sparse.csr_matrix,
    centring: str = "reference",
    seed: int = 0,
) -> np.ndarray:
    """A label for each query cell, from the labelled reference cells. `query` is log-normalised.

    Both sides are projected here and handed to `ingest` as they are: left to itself, it centres
    the query on the query's means or on the reference's, depending on scanpy's version.
    """
    labelled, genes = labels != UNLABELLED, mapping_genes(reference, query)
    if labelled.sum() <= NEIGHBOURS:  # every cell would get the same voters
        return np.full(query.shape[0], pd.Series(labels[labelled]).mode()[0])
    known, asked = reference(genes)[labelled], query[:, genes]
    pca = PCA(min(preprocess.COMPONENTS, min(known.shape) - 1), random_state=seed)
    atlas = _as_anndata(pca.fit_transform(known))
    atlas.obs["label"] = pd.Categorical(labels[labelled])
    centre = pca.mean_ if centring == "reference" else np.asarray(asked.mean(axis=0)).ravel()
    new = _as_anndata(asked @ pca.components_.T - centre @ pca.components_.T)
    # ingest reads only the graph's distances; the Gaussian kernel spares compiling UMAP's.
    sc.pp.neighbors(atlas, NEIGHBOURS, use_rep="X", method="gauss", random_state=seed)
    sc.tl.ingest(new, atlas, obs="label", embedding_method=())
    return new.obs["label"].to_numpy(dtype=str)
