"""The way of a large input, at a small size: a sketch is fitted, and the rest follow by blocks."""

import os
from functools import partial
from unittest.mock import patch

import anndata as ad
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import sida
from designed import apart, make_study
from sida.cli import main
from sida.core import blocks
from sida.core.cells import Cells
from sida.core.findings import Findings
from sida.harmonise.collection import Sources, load_with_own
from sida.harmonise.single import cells_from
from sida.io.formats import anndata_stores
from sida.io.h5ad import write_h5ad
from sida.model import fit
from sida.model.atlas import _sketch
from sida.model.constants import Constants
from sida.model.sketch import waves
from sida.pipeline.contents import RESERVED
from sida.preprocess import log_normalise

pytestmark = pytest.mark.filterwarnings("ignore::sida.core.errors.InputWarning")
STUDY = make_study(donors=4, cells=400)
STUDY = STUDY[np.random.default_rng(0).permutation(len(STUDY))].copy()
KEYS = ["--batch", "sample", "--label", "cell_type"]
SMALL = {"pool_cells": 2000, "sketch_cells": 600, "label_cells": 30, "wave_cells": 1000}
QUICK = settings(max_examples=25, deadline=None, derandomize=True)


@pytest.fixture(autouse=True, scope="module")
def small_limits():
    with (
        patch.object(fit, "Constants", partial(Constants, **SMALL)),
        patch.multiple(anndata_stores, ROOM=0, BLOCK_VALUES=50_000),
    ):
        yield


@pytest.fixture(scope="module")
def expected(small_limits):
    return sida.integrate(STUDY, "sample", "cell_type", threads=1, copy=True).obsm["X_sida_plus"]


def integrated(path, *options):
    out = path.with_name("out.h5ad")
    assert not main(["integrate", str(path), *KEYS, "-o", str(out), *options])
    return ad.read_h5ad(out)


@QUICK
@given(st.integers(1, 40), st.integers(1, 9), st.data())
def test_blocks_give_what_the_whole_matrix_does(count, size, data):
    whole = sparse.random(count, 7, 0.4, "csr", np.float32, count)
    lazy = da.from_array(whole, (size, -1), asarray=False)
    rows = np.array(data.draw(st.lists(st.integers(0, count - 1))), dtype=int)
    both = blocks.stacked([lazy, whole])
    np.testing.assert_array_equal(blocks.take(lazy, rows).toarray(), whole.toarray()[rows])
    np.testing.assert_array_equal(blocks.take(both, rows + count).toarray(), whole.toarray()[rows])
    for values in (whole, lazy):
        sizes = blocks.by_row(values, lambda block, more: block.getnnz(1) + more, np.arange(count))
        np.testing.assert_array_equal(sizes, whole.getnnz(1) + np.arange(count))


@QUICK
@given(st.lists(st.integers(1, 2500), min_size=1, max_size=8))
def test_each_cell_is_in_one_wave_and_only_a_huge_batch_is_cut(sizes):
    codes = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    found = waves(codes, 1000)
    np.testing.assert_array_equal(np.sort(np.concatenate(found)), np.arange(len(codes)))
    for batch, size in enumerate(sizes):
        assert sum(batch in codes[rows] for rows in found) == -(-size // 1000)


def test_the_sketch_holds_every_label_of_every_batch():
    study = STUDY.copy()
    study.obs.iloc[:3, study.obs.columns.get_loc("cell_type")] = "rare"
    cells, _ = cells_from(study, batch_key="sample", label_key="cell_type", source="")
    rows = _sketch(cells, Constants(**SMALL), np.random.default_rng(0)).rows
    assert 600 <= len(rows) < 800 and {0, 1, 2} <= set(rows)
    pairs = study.obs[["sample", "cell_type"]]
    assert len(pairs.iloc[rows].drop_duplicates()) == len(pairs.drop_duplicates())


@pytest.mark.parametrize("form", ["csr", "gzip", "dense", "logged", "zarr", "backed", "dask"])
def test_every_store_gives_the_embedding_of_the_matrix_in_memory(tmp_path, expected, form):
    study, path = STUDY.copy(), tmp_path / ("in.zarr" if form == "zarr" else "in.h5ad")
    study.X = {"dense": study.X.toarray(), "logged": log_normalise(study.X)}.get(form, study.X)
    study.obsp["graph"] = sparse.identity(len(study), format="csr")
    if form == "zarr":
        study.write_zarr(path)
    else:
        study.write_h5ad(path, compression="gzip" if form == "gzip" else None)
    if form in ("backed", "dask"):
        out = ad.read_h5ad(path, backed="r") if form == "backed" else study
        if form == "dask":
            out.X = da.from_array(study.X, (500, 100), asarray=False)
        sida.integrate(out, "sample", "cell_type", threads=2)
    else:
        out = integrated(path, "--threads", "2")
        assert abs(out.X - study.X).max() == 0 and out.obsp["graph"].nnz == len(study)
        with h5py.File(tmp_path / "out.h5ad") as file:
            assert form != "gzip" or file["X/data"].compression == "gzip"
    np.testing.assert_allclose(out.obsm["X_sida_plus"], expected, atol=0.02)


def test_cells_outside_the_sketch_are_labelled_mixed_and_keep_their_response(tmp_path):
    study = STUDY.copy()
    truth, obs = study.obs["cell_type"].to_numpy(dtype=str), study.obs
    lumped = (obs["sample"] == "d0_ctrl") & (truth == "type3")
    obs["given"] = obs["cell_type"].mask(lumped, "type2").mask(np.arange(len(obs)) % 3 == 0)
    options = {"condition_key": "condition", "model": tmp_path / "m.sida"}
    sida.integrate(study, "sample", "given", **options)
    assert (study.obs["inferred_label"] == truth).mean() > 0.995
    assert apart(study, "condition", truth == "type0") > 0.95
    assert abs(apart(study, "condition", truth == "type2")) < 0.15
    assert abs(apart(study, "donor", truth == "type2")) < 0.1
    reference = sida.Reference.load(tmp_path / "m.sida")
    assert reference.origin["learned_from"][0]["cells"] == len(study)
    assert (reference.map(STUDY[:300]).obs["best_label"] == truth[:300]).all()


def test_a_state_that_one_batch_has_alone_is_as_far_apart_outside_the_sketch():
    """One donor alone has treated cells of type0, and no condition is declared."""
    control, first = STUDY.obs["condition"] == "ctrl", STUDY.obs["cell_type"] == "type0"
    study = STUDY[control | (first & (STUDY.obs["donor"] == "d0"))].copy()

    def gap():
        points = sida.integrate(study, "donor", "cell_type", copy=True).obsm["X_sida_plus"]
        treated, others = (points[rows[study.obs_names]] for rows in (~control, first & control))
        return np.linalg.norm(treated.mean(axis=0) - others.mean(axis=0))

    with patch.object(fit, "Constants", Constants):
        whole = gap()
    assert gap() > 0.85 * whole > 1


def test_a_fault_in_a_late_block_is_refused_and_leaves_no_file(tmp_path, capsys):
    study = STUDY.copy()
    study.X = sparse.vstack([study.X[:-5], log_normalise(study.X[-5:])], format="csr")
    study.write_h5ad(path := tmp_path / "in.h5ad")
    assert main(["integrate", str(path), *KEYS, "-o", str(tmp_path / "out.h5ad")]) == 1
    assert "some cells hold logarithms" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path]


def test_a_collection_is_joined_without_being_stacked(tmp_path):
    first, second = STUDY[STUDY.obs["donor"] == "d0"].copy(), STUDY[STUDY.obs["donor"] == "d1", 5:]
    first.X, second = first.X.tocsc(), second.copy()  # one can only be read whole
    for name, part in {"a": first, "b": second}.items():
        part.layers["twice"] = 2 * part.X
        part.write_h5ad(tmp_path / f"{name}.h5ad")
    rows = [[name, f"{name}.h5ad", "sample", "cell_type"] for name in "ab"]
    columns = ["dataset", "path", "batch_column", "label_column"]
    pd.DataFrame(rows, columns=columns).to_csv(sheet := tmp_path / "s.csv", index=False)
    sources = Sources(sheet, None, tmp_path, tmp_path, spill=tmp_path)
    collection, own, _ = load_with_own(sources, RESERVED, Findings())
    assert blocks.is_lazy(collection.X) and blocks.is_lazy(own.layers["twice"])
    write_h5ad(own, tmp_path / "own.h5ad")
    own, whole = ad.read_h5ad(tmp_path / "own.h5ad"), ad.concat([first, second], join="outer")
    assert abs(own.layers["twice"] - 2 * whole[:, own.var_names].X).max() == 0
    assert abs(Cells.from_anndata(collection).expression.all_genes.values - own.X).max() == 0


class DiesOnce(WorkerPlugin):
    """The first worker to finish its twelfth task ends there, as if it were killed."""

    def __init__(self, mark):
        self.mark, self.done = mark, 0

    def transition(self, key, start, finish, **_):
        self.done += finish == "memory"
        if self.done == 12 and not self.mark.exists():
            self.mark.touch()
            os._exit(1)


def test_two_workers_give_what_threads_do_although_one_dies(tmp_path, expected):
    STUDY.write_h5ad(path := tmp_path / "in.h5ad")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        with Client(cluster, set_as_default=False) as client:
            client.register_plugin(DiesOnce(tmp_path / "died"))
        out = integrated(path, "--scheduler", cluster.scheduler_address)
    assert (tmp_path / "died").exists()
    np.testing.assert_array_equal(out.obsm["X_sida_plus"], integrated(path).obsm["X_sida_plus"])
    np.testing.assert_allclose(out.obsm["X_sida_plus"], expected, atol=0.02)


@pytest.mark.parametrize(
    "case",
    ["unlabelled batches", "no labels", "shuffled batch", "unnamed type", "numbers", "trust"],
)
def test_what_is_made_of_labels_holds_for_the_cells_outside_the_sketch(case):
    study, truth = STUDY.copy(), STUDY.obs["cell_type"].to_numpy(dtype=object)
    first, labels = (study.obs["donor"] == "d0").to_numpy(), truth.copy()
    expected = np.where((truth == "type3") & (case == "unnamed type"), "unknown", truth)
    if case == "shuffled batch":
        labels[first] = np.random.default_rng(0).permutation(labels[first])
    elif case == "numbers":
        labels[first] = [name[-1] for name in labels[first]]
    hidden = {
        "unlabelled batches": first,
        "no labels": first | True,
        "unnamed type": truth == "type3",
    }
    labels[hidden.get(case, [])] = ""
    study.obs["given"] = labels
    sida.integrate(study, "donor", "given", settings={"doubt": case != "trust"})
    assert (study.obs["inferred_label"] == ("" if case == "no labels" else expected)).mean() > 0.98
    assert abs(apart(study, "donor", truth == "type2")) < 0.15
