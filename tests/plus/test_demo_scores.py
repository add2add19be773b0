"""The scores of the default model on the demo's pancreas, so that no part of it changes unseen.

Each is a mean over seeds, as another CPU may let k-means fall otherwise. After a deliberate change,
a failure shows the new figures.
"""

from functools import cache
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from plus_cells import fit
from sklearn.metrics import adjusted_rand_score, f1_score

from sida.benchmark.scoreboard import Scoreboard, Trial
from sida.core.cells import Cells, Expression

ROOT = Path(__file__).parents[2]


@cache
def board():
    """Four human donors and two mice, with the label table's names and parents."""
    data = ad.concat([ad.read_h5ad(path) for path in sorted(ROOT.glob("resources/demo/*.h5ad"))])
    table = pd.read_csv(ROOT / "config/collections/demo/labels.tsv", sep="\t", index_col=0)
    labels = table["cell_type"][data.obs["cell_type"]].to_numpy(str)
    genes, batches = data.var_names.to_numpy(str), data.obs["batch"].to_numpy(str)
    expression = Expression(data.X.astype(np.float32), genes, batches)
    parents = table.set_index("cell_type")["parent"].dropna().to_dict()
    return Scoreboard(Cells(expression, labels, parents, tissue="pancreas"))


def embedding_scores(embedding, scored, *names):
    trial = Trial(embedding, scored)
    return {name: np.mean([v for _, v in getattr(board(), name)(trial)]) for name in names}


def call_scores(truth, called, confidence):
    """The calibration error is the gap between confidence and accuracy, in five equal bins."""
    called, (names, sizes) = np.asarray(called, dtype=str), np.unique(truth, return_counts=True)
    gaps = (np.asarray(confidence) - (called == truth))[np.argsort(np.asarray(confidence))]
    return {
        "accuracy": (called == truth).mean(),
        "macro F1": f1_score(truth, called, labels=names[sizes >= 10], average="macro"),
        "calibration error": np.mean([abs(part.mean()) for part in np.array_split(gaps, 5)]),
    }


def annotated(cells, hidden, **options):
    result, obs = fit(cells.with_labels(np.where(hidden, "", cells.labels)), **options)
    calls = obs["inferred_label"][hidden], obs["inferred_confidence"][hidden]
    return result.embedding, call_scores(cells.labels[hidden], *calls)


def half_hidden(**options):
    hidden = np.arange(len(board().cells)) % 2 == 0
    embedding, scores = annotated(board().cells, hidden, **options)
    return scores | embedding_scores(embedding, hidden, "transfer", "mixing", "structure")


def one_donor_labelled(**options):
    humans = species("human")
    return annotated(humans, humans.expression.batches != "human1", **options)[1]


def no_labels(**options):
    embedding = fit(board().cells.without_labels(), **options)[0].embedding
    return embedding_scores(embedding, np.ones(len(embedding), bool), "transfer", "mixing")


def spoiled(name, **options):
    holdout = board().holdouts[name]
    obs = fit(holdout.given, **options)[1]
    truth, called = board().truth[holdout.scored], obs["inferred_label"][holdout.scored].astype(str)
    return truth, called


def lumped(**options):
    return {"accuracy": np.equal(*spoiled("lumped", **options)).mean()}


def noisy(**options):
    return {"accuracy": np.equal(*spoiled("noisy", **options)).mean()}


def cluster_numbers(**options):
    return {"Rand index": adjusted_rand_score(*spoiled("unmatched", **options))}


@cache
def species(name):
    cells = board().cells
    return cells.subset(np.flatnonzero(np.char.startswith(cells.expression.batches, name)))


def mapping_scores(atlas, query, **options):
    reference, own = fit(atlas, **options)[0].reference, query.expression
    known = np.isin(query.labels, reference.types)
    table = reference.map_values(own.values, own.genes, own.batches).table[known]
    lost = {"lost": (table["predicted_label"] == "unknown").mean()}
    return call_scores(query.labels[known], table["best_label"], table["confidence"]) | lost


def mice_on_humans(**options):
    return mapping_scores(species("human"), species("mouse"), **options)


def humans_on_mice(**options):
    return mapping_scores(species("mouse"), species("human"), **options)


PINNED = {
    half_hidden: {
        "accuracy": 0.963,
        "macro F1": 0.942,
        "calibration error": 0.023,
        "transfer": 0.904,
        "mixing": 0.938,
        "structure": 0.561,
    },
    one_donor_labelled: {"accuracy": 0.935, "macro F1": 0.934, "calibration error": (0.066, 0.015)},
    no_labels: {"transfer": (0.881, 0.016), "mixing": (0.868, 0.028)},
    lumped: {"accuracy": 0.99},
    noisy: {"accuracy": 0.925},
    cluster_numbers: {"Rand index": 0.588},
    mice_on_humans: {
        "accuracy": 0.942,
        "macro F1": (0.862, 0.017),
        "calibration error": 0.268,
        "lost": 0.016,
    },
    humans_on_mice: {
        "accuracy": 0.932,
        "macro F1": 0.829,
        "calibration error": 0.305,
        "lost": 0.039,
    },
}
"""Means over nine seeds. Each holds to 0.01, or to the tolerance beside it if seeds differ more."""


@pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
@pytest.mark.parametrize("scenario", PINNED)
def test_the_demo_keeps_its_scores(scenario):
    pins = {
        k: pin if isinstance(pin, tuple) else (pin, 0.01) for k, pin in PINNED[scenario].items()
    }
    found = pd.DataFrame([scenario(seed=seed) for seed in range(3)]).mean().round(3).to_dict()
    assert found == {name: pytest.approx(pin, abs=within) for name, (pin, within) in pins.items()}
