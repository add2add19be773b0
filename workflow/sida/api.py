"""The Python API on one AnnData. The command `sida integrate` calls it too."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from sida.core.additions import add_columns, add_entry, set_aside
from sida.core.cells import Cells
from sida.core.columns import check_key, constant, label_column, loaded
from sida.core.errors import InputError, InputWarning, warn
from sida.core.findings import Findings
from sida.core.fit import Result, Run
from sida.core.messages import choices
from sida.core.outputs import guard_outputs
from sida.core.parallel import available, using
from sida.harmonise.single import cells_from
from sida.labels import rounds
from sida.labels.conclusions import LEVEL
from sida.labels.table import GivenTable, read_label_table
from sida.methods import catalogue
from sida.methods.runner import run_method
from sida.version import VERSION

if TYPE_CHECKING:
    from sida.model.fit import Fit


def _declared(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that say what the cells are."""
    shared = signature(cells_from).parameters.keys() - {"adata"}
    declared = {n: value for n, value in arguments.items() if n in shared or n.endswith("_key")}
    given = arguments["batch_key"]
    if not (names := [given] if isinstance(given, str) else list(dict.fromkeys(given))):
        raise InputError("batch_key is empty. Name at least one column of obs.")
    return declared | {"batch_key": names}


def _make_way(adata: AnnData, run: str, key: str, columns: Collection[str]) -> None:
    """An earlier run of this name is replaced. One of another name keeps its columns, under it."""
    if not isinstance(earlier := adata.uns.get("sida", {}), Mapping):
        set_aside(adata.uns, "sida", "uns")
        return
    if run in earlier:
        adata.obsm.pop(key, None)
    for name, record in earlier.items():
        own = list(record.get("columns", ())) if isinstance(record, dict) else []
        # The levels go together, as this run's tree may have fewer.
        shared = [
            n for n in own if n in columns or (n.startswith(LEVEL) and "inferred_label" in columns)
        ]
        if shared := [column for column in shared if column in adata.obs]:
            record["columns"] = [column for column in own if column not in shared]
            for column in shared:
                if name != run:
                    adata.obs[f"{column}_{name}"] = adata.obs[column]
                del adata.obs[column]


def _last(adata: AnnData, run: str) -> Mapping[str, Any]:
    """The record of an earlier run of this name, or an empty one."""
    earlier = adata.uns.get("sida")
    last = earlier.get(run) if isinstance(earlier, Mapping) else None
    return last if isinstance(last, Mapping) else {}


def _rounds(
    adata: AnnData,
    last: Mapping[str, Any],
    cells: Cells,
    result: Result,
    declared: Mapping[str, Any],
) -> dict[str, pd.DataFrame]:
    """The label table to edit, and what differs from the `last` run."""
    key = declared["label_key"]
    obs = cells.obs.assign(
        **result.annotations,
        original_label=label_column(adata.obs, key, "adata") if key else constant("", len(cells)),
        cell_type=cells.label_column,
    )
    table = read_label_table(declared["label_table"], Findings())
    had = "tree" in last and "inferred_label" in set(last.get("columns", ())) & set(adata.obs)
    before = (adata.obs["inferred_label"], last["tree"]) if had else None
    return {
        "labels": rounds.conclusions(obs, result.tables, table),
        "since_last_run": rounds.since_last_run(before, obs, result.tables["tree"]),
    }


def integrate(
    adata: AnnData,
    batch_key: str | Sequence[str],
    label_key: str | None = None,
    method: str = catalogue.DEFAULT,
    *,
    condition_key: str | None = None,
    sample_key: str | None = None,
    baseline: str | None = None,
    study_key: str | None = None,
    tissue: str | None = None,
    key_added: str | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    layer: str | None = None,
    values: str = "auto",
    gene_column: str | None = None,
    label_table: GivenTable | None = None,
    model: str | Path | None = None,
    as_batch: str | None = None,
    umap: bool = False,
    threads: int | None = None,
    device: str = "auto",
    copy: bool = False,
    _source: str = "adata",
    _findings: Findings | None = None,
    _lazy: bool = False,
) -> AnnData | None:
    """Integrate the batches of `adata`. `X` is not changed.

    Parameters
    ----------
    adata
        Cells × genes: counts, per-million values or their logarithms. If it is backed, or `X` is
        a Dask array, it is [read by blocks](large-data.md).
    batch_key
        The column of `obs` that holds each cell's batch, or a list of such columns. All are
        removed.
    label_key
        The column of `obs` that holds cell types. A missing value means unlabelled. Without it,
        `sida_plus` aligns by clusters, and gives their markers.
    method
        One of the [methods](../config/README.md#methods).
    condition_key
        The column of `obs` that holds a treatment or disease to [keep](conditions.md).
    sample_key
        The column of `obs` that holds the biological replicate, such as the donor. By default a
        lone batch column.
    baseline
        The condition that the others are compared with. Cells without a condition go with it.
    study_key
        The column of `obs` that says whose labels each cell has, where studies were joined.
    tissue
        Such as `"pancreas"`. It tells an islet's "alpha" cells from a retina's.
    key_added
        The embedding's key in `obsm`. By default `"X_<method>"`.
    seed
        The same seed gives the same result.
    settings
        Changes to the method's defaults, such as `{"dimensions": 30}`.
    layer
        Where expression is, if not in `X`: a layer's name, or `"raw"`.
    values
        Its [kind](inputs.md#values), if that is not to be detected.
    gene_column
        The column of `var` that holds the gene symbols.
    label_table
        A [label table](labels.md) to apply first: a path, a DataFrame, or a dict of new names.
        To [correct a run](labels.md#correcting-an-atlas), edit its
        `uns["sida"]["sida_plus"]["labels"]`, and give that.
    model
        Where to save the reference, for `Reference.load`.
    as_batch
        Adds `layers["corrected"]`: expression as this batch would have measured it.
    umap
        Adds `obsm["X_umap"]`, and lets the saved reference place queries on it.
    threads
        By default all cores, or `OMP_NUM_THREADS` if that is fewer.
    device
        Where PyTorch runs: `"cpu"`, `"cuda"`, or `"auto"` for a GPU when there is one.
    copy
        Return a copy, and leave `adata` as it is.

    Returns
    -------
    AnnData or None
        The copy, if one was asked for. `obsm[key_added]` is cells × dimensions, and `obs` gains the
        method's [columns](sida-plus.md#what-is-added), such as `inferred_label`.
        `uns["sida"][method]` records sida's version, the keys, seed and settings, the loss curves,
        the method's tables, the ledger, and the `notes` and `warnings` of `sida check`. With
        `key_added`, that key stands in place of `method`. A second run replaces the first one's
        results. If its key is another, the first one's columns gain their key, as in
        `inferred_label_sida_plus`.

    Examples
    --------
    >>> sida.integrate(adata, "batch", "cell_type", key_added="X_atlas")
    >>> len(adata.obsm["X_atlas"]) == adata.n_obs
    True
    """
    declared, entry = _declared(locals()), catalogue.method(method)
    configured = entry.configured(settings or {})
    check_key(key_added)
    guard_outputs(
        [model], [label_table if isinstance(label_table, str | Path) else None, adata.filename]
    )
    if adata.isbacked and adata.is_view and not copy:
        raise InputError("adata is a view of a file, and cannot hold results. Pass copy=True.")
    needs_reference = bool(model) or as_batch is not None
    if needs_reference and not entry.reference:
        raise InputError(
            f"{method} cannot embed new cells or correct expression. Use {catalogue.DEFAULT}."
        )
    source, findings = _source, _findings or Findings()
    run = Run(seed, threads or available(), device)
    cells, ledger = using(run.threads)(cells_from)(
        adata, source=source, findings=findings, **declared
    )
    warn(findings.warnings)
    batches = cells.expression.batch_names.tolist()
    if as_batch is not None and str(as_batch) not in batches:
        fix = choices(str(as_batch), batches)
        raise InputError(f"{source}: there is no batch {as_batch!r} to correct to. {fix}")
    if cells.expression.design and not entry.keeps_condition:
        warn(
            [f"{method} cannot protect the condition, and may remove it. Use {catalogue.DEFAULT}."]
        )
    result = run_method(method, cells, run, configured)
    if copy:
        adata = adata.to_memory() if adata.isbacked else adata.copy()
    if not isinstance(adata.obs, pd.DataFrame):
        adata.obs, adata.var = loaded(adata.obs), loaded(adata.var)
    key, design = key_added or f"X_{method}", [condition_key, sample_key, study_key]
    # A column of the design, such as an ancestry called "population", must serve the next call too.
    notes = {
        f"{name}_{key_added or method}" if name in design + declared["batch_key"] else name: values
        for name, values in result.annotations.items()
    }
    tables, last = result.tables, _last(adata, key_added or method)
    if "tree" in tables:
        tables = tables | _rounds(adata, last, cells, result, declared)
    _make_way(adata, key_added or method, key, notes.keys() - {label_key})
    add_entry(adata.obsm, key, result.embedding, "obsm")
    add_columns(adata.obs, notes)
    keys = {name: value or "" for name, value in declared.items() if name.endswith("_key")}
    keys["batch_key"] = named[0] if len(named := keys["batch_key"]) == 1 else named
    keys |= {"baseline": cells.expression.baseline or "", "tissue": tissue or ""}
    record = {"version": VERSION, **keys, "seed": seed, "settings": configured}
    record |= {"losses": result.losses, **tables, "columns": list(notes)}
    record |= {"notes": findings.notes, "warnings": findings.warnings, "umap": umap}
    if umap:
        from sida.report.figures.layout import layout

        if last.get("umap"):
            adata.obsm.pop("X_umap", None)
        add_entry(adata.obsm, "X_umap", layout("umap", result.embedding, seed, run.threads), "obsm")
    if needs_reference:
        reference = cast("Fit", result).reference
        if umap:
            reference = reference.with_umap(
                result.embedding, adata.obsm["X_umap"], cells.labels, seed
            )
        if as_batch is not None:
            reference.add_corrected(adata, result.embedding, as_batch, source, gene_column, _lazy)
            record["as_batch"] = str(as_batch)
        if model:
            reference.save(model)
    record["ledger"] = ledger.frame().astype(str)
    adata.uns.setdefault("sida", {})[key_added or method] = record
    return adata if copy else None


def _as_anndata(cells: Cells, declared: Mapping[str, Any]) -> AnnData:
    """Nothing else of the user's object goes with it, as any column could give a label away."""
    obs = cells.expression.factors.set_axis(declared["batch_key"], axis=1).reset_index(drop=True)
    for name in ("condition", "sample", "study"):
        if key := declared[f"{name}_key"]:
            obs[key] = cells.obs[name].array
    obs[declared["label_key"]] = pd.Categorical.from_codes(cells.label_codes, cells.types)
    var = pd.DataFrame(index=cells.expression.genes)
    return AnnData(cells.expression.values.copy(), obs.rename(index=str), var)


def evaluate(
    adata: AnnData,
    batch_key: str | Sequence[str],
    label_key: str,
    method: str | Callable[[AnnData], np.ndarray] = catalogue.DEFAULT,
    *,
    condition_key: str | None = None,
    sample_key: str | None = None,
    baseline: str | None = None,
    study_key: str | None = None,
    tissue: str | None = None,
    seeds: Sequence[int] = (0,),
    settings: Mapping[str, Any] | None = None,
    layer: str | None = None,
    values: str = "auto",
    gene_column: str | None = None,
    label_table: GivenTable | None = None,
    max_cells: int = 20_000,
    threads: int | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Put a method on the [scoreboard](scoreboard.md). `adata` is not changed.

    Parameters
    ----------
    adata, batch_key, label_key, condition_key, sample_key, baseline, study_key, tissue
        As for `integrate`.
    method
        A method's name, or your own function. That is called seven times a seed, with an AnnData
        that holds only un-logged `X`, the columns that were named, and the labels that it may
        see in `obs[label_key]`. It returns an array of cells × dimensions.
    seeds
        Each draws other cells to hide and to shuffle, and seeds a named method.
    settings, layer, values, gene_column, label_table, threads, device
        As for `integrate`.
    max_cells
        Above this many cells, scores are taken on a sample.

    Returns
    -------
    DataFrame
        A row for each `metric`, and one for their `mean`: its `value` and `sd` over the seeds, and
        the `reason` if it does not apply.

    Examples
    --------
    >>> scores = sida.evaluate(adata, "batch", "cell_type", "harmony").set_index("metric")
    >>> float(scores.loc["continuity", "value"])
    1.0
    >>> own = sida.evaluate(adata, "batch", "cell_type", lambda cells: cells.X[:, :20].toarray())
    """
    declared = _declared(locals())

    from sida.benchmark import metrics, summary
    from sida.benchmark.holdouts import SPOILED
    from sida.benchmark.scoreboard import Scoreboard

    if not len(seeds):
        raise InputError("seeds is empty. Give at least one, as in seeds=[0].")
    cells, _ = cells_from(adata, source="adata", findings=(findings := Findings()), **declared)
    warn(findings.warnings)

    def embed(given: Cells, seed: int) -> np.ndarray:
        if isinstance(method, str):
            run = Run(seed, threads or available(), device)
            return run_method(method, given, run, settings).embedding
        points = np.asarray(method(_as_anndata(given, declared)), dtype=np.float32)
        if points.ndim != 2 or len(points) != len(given) or not np.isfinite(points).all():
            raise InputError(
                f"The function must return {len(given):,} rows of finite numbers, one for each "
                f"cell, and returned the shape {points.shape}."
            )
        return points

    by_seed = []
    for seed in seeds:
        board = Scoreboard(cells, seed, max_cells)
        embeddings = dict.fromkeys(board.holdouts, embed(cells, seed))
        if not isinstance(method, str) or catalogue.method(method).supervised:
            # Spoiled labels draw warnings by design.
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                embeddings |= {name: embed(board.holdouts[name].given, seed) for name in SPOILED}
        by_seed.append(metrics.totals(board, metrics.by_type(board, embeddings)).assign(seed=seed))
    return summary.over_seeds(pd.concat(by_seed), ["metric"])
