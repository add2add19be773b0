"""Joining the scores of many methods and seeds into the published tables."""

import pandas as pd

from sida.benchmark.metrics import titles
from sida.methods.catalogue import cheats


def over_seeds(by_seed: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The mean of `value` over seeds, with its standard deviation and the number of seeds."""
    carried = {name: (name, "first") for name in ("cells", "reason") if name in by_seed}
    within_seed = by_seed.groupby([*keys, "seed"], sort=False).agg(
        value=("value", "mean"), **carried
    )
    return (
        within_seed.groupby(keys, sort=False)
        .agg(value=("value", "mean"), sd=("value", "std"), seeds=("value", "count"), **carried)
        .reset_index()
    )


def _across_methods(table: pd.DataFrame) -> pd.DataFrame:
    """Tran et al.'s F1 scores, whose parts are first min–max scaled across the real methods."""
    real = table[~table["method"].isin(cheats())]
    wide = real.pivot(index="method", columns="metric", values="value")
    scaled = (wide - wide.min()) / (wide.max() - wide.min())
    parts = {
        "lisi_f1_across_methods": (scaled["ilisi"], 1 - scaled["clisi"]),
        "ari_f1_across_methods": (scaled["ari_type"], 1 - scaled["ari_batch"]),
    }
    scores = {name: (2 * a * b / (a + b)).mask(a + b == 0, 0.0) for name, (a, b) in parts.items()}
    rows = pd.DataFrame(scores).reset_index().melt("method", var_name="metric")
    why = "a part is missing, or is the same for all methods"
    rows["reason"] = rows["value"].isna().map({True: why, False: ""})
    return rows.merge(real.groupby("method")[["seeds", "cells"]].max(), on="method")


def metrics_table(by_seed: pd.DataFrame) -> pd.DataFrame:
    table = over_seeds(by_seed, ["method", "metric"])
    table = pd.concat([table, _across_methods(table)], ignore_index=True)
    return table.assign(scored_on="training labels")


def wide_table(metrics: pd.DataFrame) -> pd.DataFrame:
    """The six metrics side by side, each with its rank among all but the label control."""
    wide = metrics.pivot(index="method", columns="metric", values="value")
    wide = wide.loc[metrics["method"].unique(), list(titles(scoreboard=False))]
    ranks = wide.drop(index=cheats()).rank(ascending=False, method="min")
    joined = wide.join(ranks.add_suffix("_rank")).rename_axis(index="method", columns=None)
    return joined.reset_index().assign(scored_on="training labels")


def overcorrection_table(merged: pd.DataFrame, totals: pd.DataFrame) -> pd.DataFrame:
    """What a method merged or broke under most of its seeds. The label control always does."""
    pairs = merged[~merged["method"].isin(cheats())].groupby(
        ["method", "test", "cell_type", "merged_with"], sort=False
    )
    table = pairs.agg(before=("before", "mean"), after=("after", "mean"), seeds=("seed", "size"))
    table = table.reset_index()
    return table[
        2 * table["seeds"] > table["method"].map(totals.groupby("method")["seed"].nunique())
    ]
