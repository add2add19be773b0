"""sida_plus on random studies, beside Harmony, and with each of its parts switched off.

A study is some batches of a real collection, with the labels that its authors might have given.
Every cell is scored against its true type. Differences are paired, study by study.
"""

import argparse
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from calibrate import NAMES, collection
from scipy.optimize import linear_sum_assignment

from sida.benchmark.mistakes import lumps
from sida.benchmark.scoreboard import FEWEST_TO_SCORE, Scoreboard, Trial
from sida.core.cells import UNLABELLED, Cells, Expression
from sida.core.errors import InputWarning
from sida.core.fit import Result, Run
from sida.labels.hierarchy import relabel
from sida.methods import catalogue
from sida.methods.runner import run_method
from sida.model.constants import Constants
from sida.model.fit import integrate

MOST_CELLS, MOST_BATCHES, FEW_SHARE, FAULT_CHANCE = 2_500, 8, 0.1, 0.35
COVERAGES = ("all", "some", "one", "few", "none")
FAULTS = ("coarse", "lumped", "numbered", "unnamed")
OFF: dict[str, Any] = {
    "separation": 0.0,
    "states": False,
    "doubt": False,
    "diversity": 0.0,
    "vote_power": 0.0,
    "drift": 0.0,
    "anchor_ridge": 1e9,
    "rigid_variance": 1e9,
    "cluster_trust": 0.0,
    "within_factors": 0,
    "batch_factors": 0,
    "shift_prior": np.inf,
    "least_lump": np.inf,
    "population_limit": np.inf,
}
"""The value of a setting or constant that switches its part off."""


def drawn(adata: ad.AnnData, rng: np.random.Generator) -> Cells:
    """Cells under their true types, of which each batch has its own shares."""
    batches, types = (adata.obs[key].to_numpy(dtype=str) for key in ("batch", "cell_type"))
    chosen = rng.permutation(np.unique(batches))[: rng.integers(2, MOST_BATCHES + 1)]
    pairs = np.unique(np.char.add(batches, types), return_inverse=True)[1]
    kept = rng.random(len(pairs)) < rng.uniform(0.3, 1, pairs.max() + 1)[pairs]
    rows = rng.permutation(np.flatnonzero(kept & np.isin(batches, chosen)))[:MOST_CELLS]
    genes = adata.var_names.to_numpy(dtype=str)
    return Cells(Expression(adata.X[rows], genes, batches[rows]), types[rows])


def labelled(
    truth: Cells, parents: dict[str, str], coverage: str, rng: np.random.Generator
) -> tuple[Cells, np.ndarray, list[str]]:
    """The cells as their authors labelled them; the labels after a perfect label table, which
    reads cluster numbers; and the faults that changed a label."""
    batches, labels, faults = truth.expression.batches, truth.labels.astype(object), []
    order = rng.permutation(truth.expression.batch_names)
    order = order[: {"some": (len(order) + 1) // 2, "one": 1, "none": 0}.get(coverage)]
    given = np.isin(batches, order) & ((coverage != "few") | (rng.random(len(truth)) < FEW_SHARE))
    numbered = np.zeros(len(truth), dtype=bool)
    for fault in np.compress(rng.random(len(FAULTS)) < FAULT_CHANCE * given.any(), FAULTS):
        before, own = labels.copy(), batches == rng.choice(order)
        if fault == "coarse" and len(order) > 1:
            labels[own] = relabel(truth.labels[own], parents)
        elif fault == "lumped" and len(order) > 1:
            for batch, small, large in [each for each in lumps(truth) if each[0] in order][:1]:
                labels[(batches == batch) & (labels == small)] = large
        elif fault == "numbered":
            numbered = own
        elif fault == "unnamed":
            labels[truth.labels == rng.choice(truth.labels)] = UNLABELLED
        faults += [str(fault)] * bool(fault == "numbered" or (labels != before)[given].any())
    meant = np.where(given, labels.astype(str), UNLABELLED)
    numbers = np.char.add("cluster ", pd.factorize(meant)[0].astype(str))
    return (
        truth.with_labels(np.where(numbered & (meant != UNLABELLED), numbers, meant)),
        meant,
        faults,
    )


def matched_f1(truth: np.ndarray, notes: dict[str, Any]) -> float:
    """Macro F1 of each cell's population or subtype, with each name paired to one true type."""
    calls = pd.Series(notes["population"], dtype=object).fillna(
        pd.Series(notes["inferred_subtype"], dtype=object)
    )
    counts = pd.crosstab(truth, calls.to_numpy()).to_numpy()
    sizes = counts.sum(axis=1)
    f1 = (2 * counts / np.add.outer(sizes, counts.sum(axis=0)))[sizes >= FEWEST_TO_SCORE]
    return f1[linear_sum_assignment(f1, maximize=True)].sum() / len(f1) if len(f1) else np.nan


def scores(board: Scoreboard, result: Result) -> dict[str, float]:
    trial = Trial(result.embedding, np.ones(len(board.cells), dtype=bool))
    found = {"types": matched_f1(board.truth, result.annotations) if result.annotations else np.nan}
    for score in (board.transfer, board.mixing, board.structure):
        found[score.__name__] = pd.Series([v for _, v in score(trial)], dtype=float).mean()
    return found


def without(part: str, cells: Cells, run: Run) -> Result:
    settings, off = catalogue.method("sida_plus").configured({}), {part: OFF[part]}
    if part in settings:
        return integrate(cells, run, **settings | off)
    return integrate(cells, run, replace(Constants(), **off), **settings)


def show(title: str, rows: dict[str, pd.DataFrame]) -> None:
    """Each row's mean over its studies, with its standard error."""
    means, errors = (
        pd.DataFrame({n: r.agg(f) for n, r in rows.items()}).T for f in ("mean", "sem")
    )
    table = means.map("{:+z.3f}".format) + errors.map(" ± {:.3f}".format)
    table = table.where(means.notna(), "").assign(studies=list(map(len, rows.values())))
    print(f"\n{title}\n{table.to_string()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="a folder for each collection")
    parser.add_argument("--studies", type=int, default=10, help="of each collection")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--parts", nargs="*", choices=list(OFF), default=list(OFF))
    parser.add_argument("--save", type=Path, metavar="FILE", help="every study's scores, as TSV")
    arguments, traits = parser.parse_args(), {}
    found: dict[tuple[str, str], dict[str, float]] = {}
    warnings.simplefilter("ignore", InputWarning)
    for name in NAMES:
        adata = collection(arguments.data / name)
        table = pd.read_csv(arguments.data / name / "labels.tsv", sep="\t")
        parents = dict(zip(table["cell_type"], table["parent"], strict=True))
        for number in range(arguments.studies):
            rng = np.random.default_rng([arguments.seed, number, *name.encode()])
            truth, coverage = drawn(adata, rng), COVERAGES[number % len(COVERAGES)]
            cells, _, faults = labelled(truth, parents, coverage, rng)
            board, run, study = Scoreboard(truth), Run(number), f"{name} {number}"
            results = {
                method: run_method(method, cells, run) for method in ("sida_plus", "harmony")
            }
            results |= {part: without(part, cells, run) for part in arguments.parts}
            found |= {(key, study): scores(board, result) for key, result in results.items()}
            traits[study] = [coverage, *faults, name]
    every = pd.DataFrame(found).T.rename_axis(["run", "study"])
    if arguments.save:
        every.join(pd.Series(traits, name="traits"), "study").to_csv(arguments.save, sep="\t")
    ours, theirs = every.loc["sida_plus"], every.loc["harmony"]
    lead = (ours - theirs).assign(types=ours["types"])
    having = {
        t: [t in traits[study] for study in lead.index] for t in (*COVERAGES, *FAULTS, *NAMES)
    }
    show("Scores", {"sida_plus": ours, "harmony": theirs})
    show(
        "Types, and the other scores' lead over Harmony",
        {"every study": lead} | {trait: lead[rows] for trait, rows in having.items()},
    )
    if arguments.parts:
        show("The change without each part", {p: every.loc[p] - ours for p in arguments.parts})


if __name__ == "__main__":
    main()
