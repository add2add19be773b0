"""Carrying the data sets' own columns, layers and embeddings into the joined object.

What cannot be joined, or must make way for a result, is entered in the ledger.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from sida.core.additions import free_name
from sida.core.blocks import Matrix, is_lazy, lazily, stacked
from sida.core.columns import as_text
from sida.core.ledger import Ledger
from sida.core.measured import ALL_GENES, MEASURED
from sida.core.messages import listed
from sida.harmonise.dataset import Examined
from sida.harmonise.genes import take_genes
from sida.harmonise.shared_genes import Shared, gene_table


def _make_way(own: AnnData, slot: str, name: str, ledger: Ledger) -> None:
    entries = getattr(own, slot)
    entries[new := free_name(name, entries)] = entries[name]
    del entries[name]
    if slot == "obs" and f"{name}_colors" in own.uns:
        own.uns[f"{new}_colors"] = own.uns.pop(f"{name}_colors")
    reason = "a result has that name"
    ledger.add("", "slot", "renamed", f"{slot}/{name}", f"{slot}/{new}", reason=reason)


def _column(parts: list[pd.Series | None], sizes: list[int]) -> pd.Series:
    """Missing where a data set lacks it. Whole numbers and booleans stay so."""
    present = [part for part in parts if part is not None]
    kind = present[0].dtype
    if len(present) < len(parts) and getattr(kind, "kind", "") in "iub":
        present = [part.convert_dtypes() for part in present]
    if any(isinstance(part.dtype, pd.CategoricalDtype) for part in present):
        names = (part.astype("category").cat.categories for part in present)
        kind = pd.CategoricalDtype(
            pd.Index(dict.fromkeys(n for own in names for n in own), dtype=object)
        )
        present = [part.astype(object).astype(kind) for part in present]
    given, empty = iter(present), present[0].iloc[:0].reset_index(drop=True)
    filled = (
        empty.reindex(range(n)) if p is None else next(given)
        for p, n in zip(parts, sizes, strict=True)
    )
    return pd.concat(filled, ignore_index=True)


def _graph(parts: list) -> sparse.csr_matrix:
    return sparse.block_diag([p.compute() if is_lazy(p) else p for p in parts], format="csr")


def _alike(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(_alike(first[k], second[k]) for k in first)
    if isinstance(first, pd.DataFrame | pd.Series):
        return first.equals(second)
    return not sparse.issparse(first) and np.array_equal(first, second)


class _Several:
    """Data sets that are joined on all of their genes."""

    def __init__(self, parts: list[Examined], shared: Shared, ledger: Ledger) -> None:
        self.parts, self.shared, self.ledger = parts, shared, ledger
        self.names = [part.dataset.name for part in parts]
        self.objects = [part.original for part in parts if part.original is not None]
        self.keys = list(map(self._keys, parts, self.objects))

    def _enter(self, dataset: str, item: str, reason: str, new: str = "") -> None:
        self.ledger.add(dataset, "slot", "renamed" if new else "dropped", item, new, reason=reason)

    def _versions(self, tables: list) -> dict[str, dict[str, Any]]:
        """Of each key of the data sets' tables, by the data set that has it."""
        versions: dict[str, dict[str, Any]] = {}
        for name, table in zip(self.names, tables, strict=True):
            for key, value in table.items():
                versions.setdefault(key, {})[name] = value
        versions.pop(None, None)  # type: ignore[call-overload]  # X, among the layers
        return versions

    def _keys(self, part: Examined, own: AnnData) -> pd.Series:
        """The key of each row of `var`, and "" for a repeat. Those at hand may be of `raw`."""
        keys = self.shared.keys[part.dataset.name]
        if part.dataset.slot == "raw":
            of_raw = dict(zip(own.raw.var_names, keys, strict=True))
            keys = [of_raw.get(name, "") for name in own.var_names]
        return (found := pd.Series(keys)).mask(found.duplicated(), "")

    def _joined(self, slot: str, entries: list, join: Callable[[list], Any]) -> dict[str, Any]:
        joined = {}
        for name, versions in self._versions(entries).items():
            try:
                if lacking := [each for each in self.names if each not in versions]:
                    raise ValueError(f"not in {listed(lacking, 3)}")
                joined[name] = join([*versions.values()])
            except ValueError as error:
                self._enter("", f"{slot}/{name}", str(error)[:100])
        return joined

    def _matrix(self, matrices: list) -> Matrix:
        blocks = []
        for name, matrix, keys in zip(self.names, matrices, self.keys, strict=True):
            if matrix is None or set(self.shared.keys[name]) - {"", *keys}:
                raise ValueError(f"it lacks some of the joined genes in {name}")
            rows = lazily(matrix, sparse.csr_matrix, len(keys))
            blocks.append(take_genes(rows, keys.tolist(), self.shared.wanted))
        return stacked(blocks)

    def _embedding(self, arrays: list) -> Any:
        if len({np.shape(each)[1:] for each in arrays}) > 1:
            raise ValueError("its width differs between the data sets")
        if all(isinstance(each, pd.DataFrame) for each in arrays):
            return pd.concat(arrays, ignore_index=True).rename(index=str)
        if any(map(sparse.issparse, arrays)):
            return sparse.vstack(list(map(sparse.csr_matrix, arrays)), format="csr")
        return np.concatenate(arrays)

    def var(self) -> pd.DataFrame:
        """A column on which the data sets disagree is kept once for each."""
        var = gene_table(self.shared.genes)
        var["in_all_datasets"] = self.shared.measured.all(axis=1)
        symbols = dict(zip(self.shared.wanted, var.index, strict=True))
        rows = [
            own.var.set_axis(keys.map(symbols))[keys.to_numpy() != ""]
            for own, keys in zip(self.objects, self.keys, strict=True)
        ]
        for column, versions in self._versions(rows).items():
            given = [*([var[column]] if column in var else []), *versions.values()]
            stated = pd.concat([each.astype(object) for each in given])
            if (stated.groupby(level=0).nunique() <= 1).all():
                var[column] = stated.groupby(level=0).first().infer_objects()
                continue
            for name, values in versions.items():
                var[new := f"{column}-{name}"] = values
                self._enter(name, f"var/{column}", "the data sets differ in it", f"var/{new}")
        return var

    def uns(self) -> dict[str, Any]:
        uns: dict[str, Any] = {}
        apart: dict[str, dict[str, Any]] = {}
        for key, versions in self._versions([own.uns for own in self.objects]).items():
            first, *others = versions.values()
            if all(_alike(first, other) for other in others) and not key.endswith("_colors"):
                uns[key] = first
                continue
            for name, value in versions.items():
                apart.setdefault(name, {})[key] = value
                new = f"uns/datasets/{name}/{key}"
                self._enter(name, f"uns/{key}", "it is the data set's own", new)
        if apart:
            uns[free_name("datasets", uns) if "datasets" in uns else "datasets"] = apart
        return uns

    def joined(self, used: Matrix) -> AnnData:
        """`X` is `used`. The data sets' own `X`, where it is something else, becomes a layer."""
        objects, sizes = self.objects, [own.n_obs for own in self.objects]
        columns = dict.fromkeys(name for own in objects for name in own.obs)
        obs = {name: _column([own.obs.get(name) for own in objects], sizes) for name in columns}
        layers = self._joined("layers", [own.layers for own in objects], self._matrix)
        if any(
            part.dataset.slot not in (None, "X") or part.kind.startswith("log")
            for part in self.parts
        ):
            name = free_name("X", layers)
            layers |= self._joined("layers", [{name: own.X} for own in objects], self._matrix)
            if name in layers:
                self._enter("", "X", "X has the values that were used", f"layers/{name}")
        for part, own in zip(self.parts, objects, strict=True):
            unjoined = [f"{slot}/{key}" for slot in ("varm", "varp") for key in getattr(own, slot)]
            for item in unjoined + ["raw"] * (own.raw is not None and part.dataset.slot != "raw"):
                self._enter(part.dataset.name, item, "it is of the data set's own genes")
        return AnnData(
            used,
            pd.DataFrame(obs, pd.RangeIndex(sum(sizes))).rename(index=str),
            self.var(),
            self.uns(),
            obsm=self._joined("obsm", [own.obsm for own in objects], self._embedding),
            obsp=self._joined("obsp", [own.obsp for own in objects], _graph),
            varm={MEASURED: self.shared.measured},
            layers=layers,
        )


def carried(
    parts: list[Examined],
    shared: Shared,
    harmonised: AnnData,
    reserved: Mapping[str, Collection[str]],
    ledger: Ledger,
) -> AnnData:
    """The data sets' own object, with the harmonised ids and columns. One data set stays as it is.

    `reserved` has the names that results will take, by slot.
    """
    if len(parts) == 1 and parts[0].original is not None:
        own = parts[0].original
    else:
        own = _Several(parts, shared, ledger).joined(harmonised.obsm.get(ALL_GENES, harmonised.X))
    stated = {key: value for key, value in harmonised.uns.items() if key != ALL_GENES}
    own.obs_names = harmonised.obs_names.rename(own.obs_names.name)
    for name, values in harmonised.obs.items():
        if name in own.obs and (
            own.obs[name].dtype.kind != "O" or not as_text(own.obs[name]).equals(values.array)
        ):
            _make_way(own, "obs", name, ledger)
        if name not in own.obs:
            own.obs[name] = values.to_numpy(dtype=object) if name == "barcode" else values.array
    for slot, names in {**reserved, "uns": stated}.items():
        for name in [name for name in names if name in getattr(own, slot)]:
            _make_way(own, slot, name, ledger)
    own.uns.update(stated)
    return own
