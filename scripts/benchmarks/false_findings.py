"""The tests of a condition on made-up studies of Kang's control cells: false findings, and power.

Each study tests the abundance of all types, and all expressed genes of one. Plain PyDESeq2 is
given the same samples, genes and design, with its own defaults and Wald test.
"""

import argparse
import itertools
import time
import warnings
from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
from scipy import sparse

from sida.changes import abundance
from sida.changes.pseudobulk import pseudobulk
from sida.changes.study import changes
from sida.core.comparisons import FDR, FEWEST_CELLS, Comparison
from sida.harmonise.single import cells_from

LAYOUTS = list(itertools.product(("unpaired", "paired"), ("one lane", "three lanes"), (1, 3, 10)))
"""The donors, their lanes, and how many times more cells one group has than the other."""
LEFT = (0.5, 0.25, 0.1, 0.0)
"""What a planted change leaves of a gene's counts, or of a type's cells."""
PLANTED_GENES = 10
"""For each of `LEFT`, among the genes with this many counts in the median sample:"""
PLANTED_COUNT = 20
LANE_SD = 0.2


def draw(controls: ad.AnnData, seed: int) -> ad.AnnData:
    """Three to eight pairs, each made of one donor's cells; or three or four donors a side."""
    rng, (pairing, lanes, ratio) = np.random.default_rng(seed), LAYOUTS[seed % len(LAYOUTS)]
    donors = rng.permutation(controls.obs["donor"].unique().tolist())
    donors = donors[: rng.integers(3, 9) if pairing == "paired" else rng.integers(6, 9)]
    obs = controls.obs[controls.obs["donor"].isin(donors)]
    chance, small = rng.random(len(obs)), obs["donor"].isin(donors[::2]).to_numpy()
    if pairing == "paired":
        small, kept = chance < 1 / (1 + ratio), np.ones(len(obs), dtype=bool)
    else:
        kept = ~small | (chance * small.sum() * ratio < (~small).sum())
    names = rng.permutation(["control", "treated"])
    obs = obs[["donor", "cell_type"]].assign(condition=names[small.astype(int)])[kept]
    counts = sparse.csr_matrix(controls[obs.index].X)
    if lanes != "one lane":  # every sample runs in all three, and each lane distorts each gene
        obs["lane"] = lane = rng.integers(3, size=len(obs))
        captured = np.minimum(rng.lognormal(-2 * LANE_SD, LANE_SD, (3, counts.shape[1])), 1)
        chances = captured[np.repeat(lane, np.diff(counts.indptr)), counts.indices]
        counts.data = rng.binomial(counts.data.astype(int), chances).astype(np.float32)
    return ad.AnnData(counts, obs, controls.var)


def testable(study: ad.AnnData, rng: np.random.Generator) -> str | None:
    """A random type among those that have enough cells for a test."""
    sizes = study.obs.groupby(["cell_type", "donor", "condition"], observed=True).size()
    enough = (sizes >= FEWEST_CELLS).unstack(fill_value=False)
    if study.obs.groupby("donor", observed=True)["condition"].nunique().max() > 1:
        enough = enough[enough.all(axis=1)]
    samples = enough.groupby("cell_type", observed=True).sum().min(axis=1)
    return rng.choice(samples.index[samples >= 2]) if samples.max() >= 2 else None


def plant_genes(study: ad.AnnData, name: str, rng: np.random.Generator) -> pd.Series:
    """Thin some genes in the treated cells. Gives what is left of each gene."""
    own = study[study.obs["cell_type"] == name]
    sums = own.to_df().groupby([own.obs["donor"], own.obs["condition"]], observed=True).sum()
    chosen = rng.permutation(np.flatnonzero(sums.median() >= PLANTED_COUNT))
    chosen, left = chosen[: PLANTED_GENES * len(LEFT)], np.ones(study.n_vars)
    left[chosen] = np.resize(LEFT, len(chosen))
    counts = sparse.csr_matrix(study.X)
    treated = np.repeat(study.obs["condition"].to_numpy() == "treated", np.diff(counts.indptr))
    chances = np.where(treated, left[counts.indices], 1)
    counts.data = rng.binomial(counts.data.astype(int), chances).astype(np.float32)
    study.X = counts
    return pd.Series(left, study.var_names)


def read(study: ad.AnnData) -> tuple[Any, np.ndarray]:
    keys = {"label_key": "cell_type", "condition_key": "condition", "sample_key": "donor"}
    batches = [*study.obs.columns.intersection(["donor", "lane"])]
    cells = cells_from(study, batch_key=batches, source="study", **keys)[0]  # type: ignore[arg-type]
    return cells.expression, cells.labels


def changed_types(expression: Any, labels: np.ndarray) -> pd.Series:
    """Whether each type that could be tested was found to change."""
    shares = abundance.by_sample(pseudobulk(expression, expression.design, labels).obs)
    table = abundance.tests(shares, Comparison.of(expression.design, 1)).set_index("cell_type")
    return table.reindex(columns=["adjusted_p_value"])["adjusted_p_value"].dropna() < FDR


def changed_genes(expression: Any, labels: np.ndarray, name: str, peer: bool) -> pd.DataFrame:
    """Whether each gene that was tested was found, by sida and by plain PyDESeq2."""
    result = changes(
        expression, np.where(labels == name, name, ""), Comparison.all_of(expression.design)
    )
    found = result.genes.set_index("gene")["adjusted_p_value"]
    if found.empty or not peer:
        return pd.DataFrame({"sida": found < FDR} if len(found) else {})
    bulk = result.pseudobulk[result.pseudobulk.obs["cells"] >= FEWEST_CELLS, found.index]
    obs, design = bulk.obs.assign(donor=bulk.obs["sample"].str.split(" ").str[0]), "~ condition"
    if result.responses["adjusted_for"].str.contains("sample").any():
        obs, design = obs[obs["donor"].duplicated(keep=False)], "~ donor + condition"
    counts = bulk.to_df().loc[obs.index]
    fit = DeseqDataSet(counts=counts, metadata=obs, design=design, n_cpus=1, quiet=True)
    fit.deseq2()
    plain = DeseqStats(fit, ["condition", "treated", "control"], n_cpus=1, quiet=True)
    plain.summary()
    return pd.DataFrame({"sida": found, "PyDESeq2": plain.results_df["padj"]}) < FDR


def null(controls: ad.AnnData, seed: int, peer: bool) -> dict[str, float]:
    study = draw(controls, seed)
    name, cells = testable(study, np.random.default_rng([seed, 1])), read(study)
    types = changed_types(*cells)
    genes = changed_genes(*cells, name, peer) if name else pd.DataFrame()
    found = {f"any gene, {test}": float(own.any()) for test, own in genes.items()}
    found |= {"any abundance": float(types.any()) if len(types) else np.nan}
    return found | {"genes": len(genes) or np.nan, "types": len(types)}


def planted(controls: ad.AnnData, seed: int, peer: bool) -> dict[str, float]:
    """A planted change that was not tested counts as missed."""
    study, rng, found = draw(controls, seed), np.random.default_rng([seed, 1]), {}
    if not (name := testable(study, rng)):
        return {}
    expression, labels = read(study)
    own = (labels == name) & (study.obs["condition"] == "treated").to_numpy()
    for left in LEFT:
        thinned = np.where(own & (rng.random(len(own)) >= left), "", labels)
        found[f"type at {left}"] = float(changed_types(expression, thinned).get(name, False))
    truth = plant_genes(study, name, rng)
    for test, genes in changed_genes(*read(study), name, peer).items():
        genes = genes.reindex(truth.index, fill_value=False)
        found |= {f"gene at {left}, {test}": genes[truth == left].mean() for left in LEFT}
        found[f"false share, {test}"] = genes[truth == 1].sum() / max(genes.sum(), 1)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--null", type=int, default=240, help="studies with no change")
    parser.add_argument("--planted", type=int, default=48, help="studies with planted changes")
    parser.add_argument("--seed", type=int, default=12_000, help="that of the first study")
    parser.add_argument("--no-peer", dest="peer", action="store_false", help="skip plain PyDESeq2")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    controls = ad.read_h5ad(arguments.data / "kang_conditions" / "ctrl.h5ad")
    seeds = itertools.count(arguments.seed)
    for part in (null, planted):
        own = [*itertools.islice(seeds, getattr(arguments, part.__name__))]
        table = pd.DataFrame([part(controls, seed, arguments.peer) for seed in own])
        layouts = pd.DataFrame([LAYOUTS[seed % len(LAYOUTS)] for seed in own])
        parts = [table.groupby(layouts[column]).mean() for column in layouts]
        summary = pd.concat([table.agg(["count", "mean"]), *parts]) if own else table
        print(f"\n{part.__name__}\n{summary.T.round(3).to_string()}", flush=True)
    print(f"\n{time.process_time():.0f} CPU s")


if __name__ == "__main__":
    main()
