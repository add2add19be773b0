"""`sida.compare` on made-up studies of Kang's cells: states, covariates, trends, ambient RNA, time.

`--peer` names the Python of an environment with pertpy, whose Milo then gets the same embeddings.
"""

import argparse
import itertools
import json
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory
from typing import Any

import anndata as ad
import numpy as np
import pandas as pd
from false_findings import draw
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
from scipy import sparse

import sida
from sida.changes.states import states
from sida.core.comparisons import FDR, FEWEST_CELLS, Comparison
from sida.harmonise.single import cells_from

KEYS = ("donor", "condition", "cell_type")
LARGE = ["CD14 Mono", "CD4 Naive T", "CD4 Memory T"]
Row = dict[str, Any]


class Kang:
    def __init__(self, data: Path, peer: str | None) -> None:
        files = (data / "kang_conditions" / f"{name}.h5ad" for name in ("ctrl", "stim"))
        self.controls, self.stimulated = map(ad.read_h5ad, files)
        self.data = data
        self.donors = sorted(set(self.controls.obs["donor"]))
        script = Path(__file__).with_name("pertpy_milo.py")
        self.peer: Any = peer and Popen([peer, script], stdin=PIPE, stdout=PIPE, text=True)

    def split(self, cases: Any) -> ad.AnnData:
        """The untreated cells, with these donors called treated."""
        obs = self.controls.obs[["donor", "cell_type"]]
        obs = obs.assign(condition=np.where(obs["donor"].isin(cases), "treated", "control"))
        return ad.AnnData(sparse.csr_matrix(self.controls.X, copy=True), obs, self.controls.var)

    def halves(self, rng: np.random.Generator) -> ad.AnnData:
        return self.split(rng.permutation(self.donors)[:4])

    def milo(self, study: ad.AnnData) -> tuple[np.ndarray, float]:
        """The cells that it flags, and its CPU seconds."""
        with TemporaryDirectory() as folder:
            bare = ad.AnnData(obs=study.obs, obsm={"X_sida_plus": study.obsm["X_sida_plus"]})
            bare.write_h5ad(path := Path(folder, "cells.h5ad"))
            print(path, file=self.peer.stdin, flush=True)
            flagged, seconds = json.loads(self.peer.stdout.readline())
        return np.array(flagged), seconds


def integrated(study: ad.AnnData) -> ad.AnnData:
    batches = [*study.obs.columns.intersection(["donor", "lane"])]
    sida.integrate(study, batches, "cell_type", condition_key="condition", sample_key="donor")
    return study


def flagged(study: ad.AnnData) -> np.ndarray:
    """As `sida.compare(...).cells["significant"]`, without the other tests."""
    keys = {"label_key": "cell_type", "condition_key": "condition", "sample_key": "donor"}
    batches = [*study.obs.columns.intersection(["donor", "lane"])]
    cells = cells_from(study, batch_key=batches, source="study", design=False, **keys)[0]  # type: ignore[arg-type]
    design = cells.expression.design
    assert design
    (pair,), points = Comparison.all_of(design), study.obsm["X_sida_plus"]
    return states(pair, cells.expression, cells.labels, points, 0)[1]["significant"].to_numpy()


def false_states(kang: Kang, seed: int) -> Iterator[Row]:
    """All 35 splits into four donors a side, then 65 studies as in false_findings.py."""
    fours = (
        kang.split([kang.donors[0], *own]) for own in itertools.combinations(kang.donors[1:], 3)
    )
    others = (draw(kang.controls, seed + number) for number in range(65))
    for number, study in enumerate(itertools.chain(fours, others)):
        paired = study.obs.groupby("donor", observed=True)["condition"].nunique().max() > 1
        kind = "four a side" if number < 35 else "pairs" if paired else "other, unpaired"
        row = {"kind": kind, "any state": flagged(integrated(study)).any()}
        if kang.peer and number < 35:  # it fails on some of the small pairs
            row["any, Milo"] = kang.milo(study)[0].any()
        yield row


def plant_state(
    kang: Kang, study: ad.AnnData, name: str, kind: str, rng: np.random.Generator
) -> Any:
    """In a fifth of the type's treated cells: the same donor's cells under interferon; or 50 random
    genes, each raised fourfold and by one count.
    """
    obs, stimulated = study.obs, kang.stimulated.obs
    cases = np.flatnonzero((obs["cell_type"] == name) & (obs["condition"] == "treated"))
    chosen = np.isin(np.arange(len(obs)), rng.permutation(cases)[: len(cases) // 5])
    if kind == "interferon":
        rows, typed = np.arange(len(obs)), stimulated["cell_type"] == name
        for donor in set(obs["donor"][chosen]):
            pool = rng.permutation(np.flatnonzero(typed & (stimulated["donor"] == donor)))
            own = chosen & (obs["donor"] == donor)
            rows[own] = len(obs) + np.resize(pool, own.sum())
        study.X = sparse.vstack([study.X, kang.stimulated.X], format="csr")[rows]
    else:
        usual = study.X[cases].mean(axis=0).A1
        genes = rng.choice(np.flatnonzero((usual > 0.1) & (usual < 2)), 50, replace=False)
        added = sparse.lil_matrix(study.shape, dtype=np.float32)
        added[np.ix_(chosen, genes)] = rng.poisson(3 * usual[genes] + 1, (chosen.sum(), 50))
        study.X = (study.X + added).tocsr()
    return chosen


def planted_states(kang: Kang, seed: int) -> Iterator[Row]:
    """Four donors a side. Interferon twice in each type, and random genes in the large ones."""
    plans = [(name, "interferon") for name in sorted(set(kang.controls.obs["cell_type"]))]
    plans = [*plans, *((name, "random genes") for name in LARGE)]
    for number, (name, kind) in enumerate(plans * 2 + [(name, "interferon") for name in LARGE] * 2):
        study = kang.halves(rng := np.random.default_rng(seed + number))
        truth = plant_state(kang, study, name, kind, rng)
        found, size = flagged(integrated(study)), "large" if name in LARGE else "small"
        row = {"kind": f"{kind}, {size} type", "planted": truth.sum(), "state": found[truth].any()}
        row |= {"flagged": found[truth].mean(), "others": found[~truth].mean()}
        if kang.peer:
            found = kang.milo(study)[0]
            row |= {"flagged, Milo": found[truth].mean(), "others, Milo": found[~truth].mean()}
        yield row


def thinned(
    study: ad.AnnData, genes: np.ndarray, left: np.ndarray, rng: np.random.Generator
) -> None:
    """Keep the share `left` of each cell's counts of these genes."""
    counts = study.X
    chances = np.where(np.isin(counts.indices, genes), np.repeat(left, np.diff(counts.indptr)), 1)
    counts.data = rng.binomial(counts.data.astype(int), chances).astype(np.float32)


def replicates(kang: Kang, count: int, rng: np.random.Generator) -> tuple[ad.AnnData, np.ndarray]:
    """The monocytes as unpaired samples, and 100 well expressed genes in random order.

    Each donor's cells are dealt into two. Each sample's genes then get noise of their own, of 15%.
    """
    study = kang.split([])[kang.controls.obs["cell_type"] == LARGE[0]].copy()
    codes = 2 * pd.factorize(study.obs["donor"])[0] + rng.integers(2, size=study.n_obs)
    study.obs["donor"] = rng.permutation(16)[codes]
    study = study[study.obs["donor"] < count].copy()
    kept = np.minimum(rng.lognormal(-0.3, 0.15, (count, study.n_vars)), 1)
    rows = np.repeat(study.obs["donor"].to_numpy(), np.diff(study.X.indptr))
    study.X.data = 1.0 * rng.binomial(study.X.data.astype(int), kept[rows, study.X.indices])
    return study, rng.permutation(np.flatnonzero(study.X.mean(axis=0).A1 > 0.3))[:100]


def passed(study: ad.AnnData, **options: Any) -> np.ndarray:
    """For each gene, whether it is found in any comparison."""
    genes = sida.compare(study, *KEYS, **options).genes
    return study.var_names.isin(genes["gene"][genes["adjusted_p_value"] < FDR])


def covariates(kang: Kang, seed: int) -> Iterator[Row]:
    """Eight samples a side, with cases 25 years older. 50 genes halve with every 25 years, and 50
    fall to a third in the cases.
    """
    for rng in map(np.random.default_rng, range(seed, seed + 20)):
        study, genes = replicates(kang, 16, rng)
        samples = study.obs["donor"].to_numpy()
        ages = np.tile(np.linspace(30, 60, 8), 2)[samples] + 25 * (treated := samples >= 8)
        study.obs = study.obs.assign(age=ages, condition=np.where(treated, "treated", "control"))
        thinned(study, genes[:50], 0.5 ** ((ages - 30) / 25), rng)
        thinned(study, genes[50:], np.where(treated, 1 / 3, 1), rng)
        for kind, keys in {"without age": [], "with age": ["age"]}.items():
            found = passed(study, covariate_keys=keys)
            shares = {"age genes": found[genes[:50]].mean(), "true": found[genes[50:]].mean()}
            yield {"kind": kind, **shares, "other genes": found.sum() - found[genes].sum()}


def trends(kang: Kang, seed: int) -> Iterator[Row]:
    """Four doses of three samples. 50 genes fall evenly, to 0.4 at the highest; or none does."""
    for number, rng in enumerate(map(np.random.default_rng, range(seed, seed + 40))):
        study, genes = replicates(kang, 12, rng)
        study.obs["condition"] = doses = study.obs["donor"].to_numpy() // 3
        planted = genes[: 50 * (number % 2)]
        thinned(study, planted, 0.4 ** (doses / 3), rng)
        for kind, trend in {"trend": None, "any of three pairs": False}.items():
            found = passed(study, trend=trend)
            if len(planted):
                others = found.sum() - found[planted].sum()
                yield {"kind": kind, "true": found[planted].mean(), "other genes": others}
            else:
                yield {"kind": kind, "any, with no change": found.any()}


def ambient(kang: Kang, seed: int) -> Iterator[Row]:
    """Four donors a side. Each treated cell gains a tenth more counts from the monocytes' soup; and
    20 genes that T cells do express fall to a quarter in them.
    """
    for rng in map(np.random.default_rng, range(seed, seed + 10)):
        study = kang.halves(rng)
        types, treated = study.obs["cell_type"].to_numpy(), study.obs["condition"].eq("treated")
        own = rng.permutation(np.flatnonzero(study.X[types == LARGE[1]].mean(axis=0).A1 > 0.3))[:20]
        thinned(study, own, np.where(treated & np.isin(types, LARGE[1:]), 0.25, 1), rng)
        soup = study.X[types == LARGE[0]].sum(axis=0, dtype=float).A1
        rows = np.repeat(np.arange(study.n_obs), rng.poisson(0.1 * treated * study.X.sum(1).A1))
        entries = rows, rng.choice(study.n_vars, len(rows), p=soup / soup.sum())
        study.X += sparse.csr_matrix((np.ones(len(rows), "f4"), entries), study.shape)
        genes = sida.compare(study, *KEYS).genes
        found = genes[(genes["adjusted_p_value"] < FDR) & genes["cell_type"].isin(LARGE[1:])]
        true = found["gene"].isin(study.var_names[own])
        for kind, some in {"soup": found[~true], "true": found[true]}.items():
            yield {"kind": kind, "genes": len(some), "flagged": some["ambient"].sum()}


def timed(kind: str, work: Any, *arguments: Any) -> Row:
    start = time.process_time()
    work(*arguments)
    return {"kind": kind, "CPU seconds": time.process_time() - start}


def plain_pydeseq2(study: ad.AnnData) -> None:
    """On the genes and samples that sida tests, with donors as pairs."""
    result = sida.compare(study, *KEYS)
    for name, genes in result.genes.groupby("cell_type")["gene"]:
        bulk = result.pseudobulk[result.pseudobulk.obs["cell_type"] == name]
        bulk = bulk[bulk.obs["cells"] >= FEWEST_CELLS]
        obs = bulk.obs.assign(donor=bulk.obs["sample"].str.split(" ").str[0])
        obs = obs[obs["donor"].duplicated(keep=False)]
        counts, design = bulk.to_df().loc[obs.index, genes], "~ donor + condition"
        fit = DeseqDataSet(counts=counts, metadata=obs, design=design, n_cpus=1, quiet=True)
        fit.deseq2()
        DeseqStats(fit, ["condition", "stim", "ctrl"], n_cpus=1, quiet=True).summary()


def times(kang: Kang, seed: int) -> Iterator[Row]:
    """The 100,000 cells are drawn from Kang's, with noise added to their coordinates."""
    study, rng = ad.concat([kang.controls, kang.stimulated]), np.random.default_rng(seed)
    yield (own := timed("Kang: genes and abundance", sida.compare, study, *KEYS))
    plain = timed("Kang: genes, by plain PyDESeq2", plain_pydeseq2, study)
    yield plain | {"CPU seconds": plain["CPU seconds"] - own["CPU seconds"]}
    yield timed("Kang: with states", sida.compare, integrated(study), *KEYS)
    yield timed("Kang: states", flagged, study)
    if kang.peer:
        kang.milo(study[::10])  # it compiles
        yield {"kind": "Kang: states, by Milo", "CPU seconds": kang.milo(study)[1]}
    large = study[rng.integers(study.n_obs, size=100_000)].copy()
    large.obs_names_make_unique()
    points = large.obsm["X_sida_plus"]
    points += rng.normal(0, 0.1, points.shape) * points.std(axis=0)
    yield timed("100,000 cells: states", flagged, large)
    yield timed("100,000 cells: all", sida.compare, large, *KEYS)


def real_studies(kang: Kang, seed: int) -> Iterator[Row]:
    liver = ad.read_h5ad(kang.data / "liver_ageing" / "tms_liver.h5ad")
    liver.obs["donor"] = liver.obs["batch"]
    ageing: dict[str, Any] = {"baseline": "young", "covariate_keys": ["sex"]}
    blood = ad.concat([kang.controls, kang.stimulated])
    for kind, study, options in (("Kang", blood, {}), ("liver", liver, ageing)):
        result = sida.compare(integrated(study), *KEYS, **options)
        print(f"\n{result}\n{result.states[['state', 'cells', 'markers']].to_csv(index=False)}")
        found = result.genes[result.genes["adjusted_p_value"] < FDR]
        print(found.groupby("cell_type")["gene"].agg(lambda own: " ".join(own[:8])).to_csv())
        yield {"kind": kind, "genes": len(found), "states": len(result.states)}


def main() -> None:
    every = [false_states, planted_states, covariates, trends, ambient, times, real_studies]
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peer", metavar="PYTHON")
    parser.add_argument("--seed", type=int, default=30_000, help="that of each part's first study")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    kang = Kang(arguments.data, arguments.peer)
    for name in arguments.parts:
        table = pd.DataFrame(parts[name](kang, arguments.seed)).set_index("kind").astype(float)
        groups = table.groupby("kind", sort=False)
        summary = groups.mean().assign(rows=groups.size())
        print(f"\n{name}: means\n{summary.round(3).to_string()}", flush=True)
    print(f"\n{time.process_time():.0f} CPU s")


if __name__ == "__main__":
    main()
