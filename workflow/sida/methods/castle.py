"""CaSTLe (Lieberman et al. 2018): boosted trees on a few genes, each cut into four levels."""

import numpy as np
import xgboost
from scipy import sparse
from scipy.special import entr

from sida.core.errors import InputError
from sida.core.fit import Result, Run
from sida.methods.task import Task

EDGES = np.array([0, 1, 6])
"""Upper ends of the levels but the last, in log2 expression."""
FEWEST_DETECTIONS = 10
HIGHEST_CORRELATION = 0.9
TRAINING_SHARE = 0.8


def binned(logged: sparse.csr_matrix) -> sparse.csr_matrix:
    """Natural-log expression as levels 0 to 3."""
    levels = logged.copy()
    levels.data = np.searchsorted(EDGES, logged.data / np.log(2)).astype(np.int8)
    return levels


def label_information(levels: sparse.csr_matrix, codes: np.ndarray) -> np.ndarray:
    """Each gene's mutual information with the label, over the mean of their entropies."""
    members = sparse.csr_matrix((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sizes = np.bincount(codes)
    seen = np.stack([(members @ (levels == n + 1)).toarray() for n in range(len(EDGES))])
    joint = np.concatenate([sizes[:, None] - seen.sum(axis=0, keepdims=True), seen]) / len(codes)
    apart = entr(joint.sum(axis=1)).sum(axis=0) + entr(sizes / len(codes)).sum()
    return 2 * (1 - entr(joint).sum(axis=(0, 1)) / apart)


def choose_genes(
    source: sparse.csr_matrix, codes: np.ndarray, target: sparse.csr_matrix, count: int
) -> np.ndarray:
    """The `count` most expressed and `count` most informative genes, less near-duplicates."""
    detected = [
        side.getnnz(axis=0) > min(FEWEST_DETECTIONS, side.shape[0] // 10)
        for side in (source, target)
    ]
    common = np.flatnonzero(detected[0] & detected[1])
    pooled = sparse.vstack([source, target], format="csr")[:, common]
    means = np.asarray(pooled.mean(axis=0)).ravel()
    information = label_information(binned(source[:, common]), codes)
    best = np.union1d(
        *(np.argsort(-score, kind="stable")[:count] for score in (means, information))
    )
    best = best[np.ptp(binned(pooled[:, best]).toarray(), axis=0) > 0]
    if not len(best):
        raise InputError(
            "castle found no varying gene that both the training and the test cells express. "
            "Check that the test batch is not empty."
        )
    best = best[np.argsort(-information[best], kind="stable")]
    alike = np.abs(np.atleast_2d(np.corrcoef(pooled[:, best].toarray().T))) > HIGHEST_CORRELATION
    kept: list[int] = []
    for gene in range(len(best)):
        if not alike[gene, kept].any():
            kept.append(gene)
    return common[best[kept]]


def classify(
    task: Task, run: Run, *, genes: int, rounds: int, depth: int, learning_rate: float
) -> Result:
    source, target, codes = task.train.expression.logged, task.test.logged, task.train.label_codes
    columns = choose_genes(source, codes, target, genes)

    def one_hot(logged: sparse.csr_matrix) -> np.ndarray:
        levels = binned(logged[:, columns]).toarray()
        return (levels[:, :, None] == np.arange(len(EDGES) + 1)).reshape(len(levels), -1)

    rng = np.random.default_rng(run.seed)
    rows = rng.permutation(len(codes))[: round(TRAINING_SHARE * len(codes))]
    parameters = {
        "objective": "multi:softmax",
        "num_class": len(task.train.types),
        "eta": learning_rate,
        "max_depth": depth,
        "gamma": 0.001,
        "min_child_weight": 10,
        "nthread": run.threads,
    }
    trees = xgboost.train(parameters, xgboost.DMatrix(one_hot(source[rows]), codes[rows]), rounds)
    predicted = trees.predict(xgboost.DMatrix(one_hot(target))).astype(int)
    return Result(calls=task.train.types[predicted])
