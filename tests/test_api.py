import anndata as ad
import numpy as np
import pytest

import sida
from sida.cli import main
from synthetic import as_anndata, make_cells


def test_key_added_keeps_two_runs_of_one_method_apart(tmp_path):
    adata, model = as_anndata(make_cells()), tmp_path / "atlas.sida"
    sida.integrate(adata, "batch", "cell_type", seed=1)
    first = adata.obsm["X_sida_plus"].copy()
    sida.integrate(adata, "batch", "cell_type", key_added="X_other", model=model, as_batch="b0")
    np.testing.assert_array_equal(adata.obsm["X_sida_plus"], first)
    assert {key: run["seed"] for key, run in adata.uns["sida"].items()} == {
        "sida_plus": 1,
        "X_other": 0,
    }
    mapped = sida.Reference.load(model).map(as_anndata(make_cells()), "b0", key_added="X_atlas")
    assert list(mapped.obsm) == ["X_atlas"]
    with pytest.raises(sida.InputError, match="without '/'"):
        sida.integrate(adata, "batch", key_added="a/b")


def test_evaluate_hands_a_function_only_what_it_may_see():
    adata, seen = as_anndata(make_cells(sizes=(200, 200))), []
    adata.obs["copy"] = adata.obs["cell_type"]

    def copy_labels(cells):
        seen.append(list(cells.obs))
        codes = cells.obs["cell_type"].cat.codes.to_numpy()
        return np.eye(20)[codes] + np.random.default_rng(0).normal(0, 0.01, (400, 20))

    cheat, honest = (
        sida.evaluate(adata, "batch", "cell_type", method).set_index("metric")["value"]
        for method in (copy_labels, "sida_plus")
    )
    assert seen == [["batch", "cell_type"]] * 7
    assert cheat["hidden"] < 0.5 < 0.95 < honest[["hidden", "noisy", "lumped"]].min()
    assert len(honest) == 9
    with pytest.raises(sida.InputError, match="400 rows"):
        sida.evaluate(adata, "batch", "cell_type", lambda cells: np.zeros((3, 2)))


def test_a_second_run_replaces_its_own_columns_and_no_others(tmp_path):
    adata = as_anndata(make_cells())
    adata.obs["doubted"] = "mine"
    with pytest.warns(UserWarning, match="doubted_input"):
        sida.integrate(adata, "batch", "cell_type")
    adata.write_h5ad(tmp_path / "a.h5ad")
    adata, before = ad.read_h5ad(tmp_path / "a.h5ad"), adata.obs.copy()
    adata.obs["cell_type"] = np.r_[adata.obs["cell_type"][:-9], ["type0"] * 9]
    sida.integrate(adata, "batch", "cell_type")
    assert sorted(adata.obs) == sorted(before) and set(adata.obs["doubted_input"]) == {"mine"}
    second = adata.obs["label_trust"].copy()
    assert not second.equals(before["label_trust"])
    sida.integrate(adata, "batch", key_added="X_blind")
    assert adata.obs["label_trust_sida_plus"].equals(second)


def test_a_column_of_the_design_keeps_its_name():
    adata = as_anndata(make_cells())
    adata.obs["population"] = adata.obs["batch"]
    for _ in range(2):
        sida.integrate(adata, "population")
    assert adata.obs["population"].equals(adata.obs["batch"])
    assert list(adata.obs.filter(like="population")) == ["population", "population_sida_plus"]
    assert "cluster 1" in set(adata.obs["population_sida_plus"])


def test_the_command_prints_each_population(tmp_path, capsys):
    as_anndata(make_cells()).write_h5ad(path := tmp_path / "in.h5ad")
    main(["integrate", str(path), "--batch", "batch", "-o", str(out := tmp_path / "out.h5ad")])
    found = ad.read_h5ad(out).uns["sida"]["sida_plus"]["populations"]
    assert len(found) > 1
    assert capsys.readouterr().out.splitlines() == [
        f"{row.population}: {row.cells} cells, with {', '.join(row.genes.split(', ')[:8])}."
        for row in found.itertuples()
    ]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_route_and_the_notes_are_recorded():
    adata = as_anndata(make_cells())
    sida.integrate(adata, "batch", "cell_type")
    assert adata.uns["sida"]["sida_plus"]["route"]["aligned_by"].item() == "types"
    adata.obs["one"] = "T"
    with pytest.warns(UserWarning, match="two labels"):
        sida.integrate(adata, "batch", "one")
    record = adata.uns["sida"]["sida_plus"]
    assert record["route"]["aligned_by"].item() == "clusters"
    assert any("counts values" in note for note in record["notes"])


def test_objects_on_disk_give_the_same_result(tmp_path):
    adata, path = as_anndata(make_cells()), tmp_path / "a.h5ad"
    adata.write_h5ad(path)
    sida.integrate(adata, "batch", "cell_type")
    view = ad.read_h5ad(path, backed="r")[np.arange(adata.n_obs)]
    with pytest.raises(sida.InputError, match="copy=True"):
        sida.integrate(view, "batch", "cell_type")
    found = [sida.integrate(view, "batch", "cell_type", copy=True)]
    pytest.importorskip("xarray")
    found.append(sida.integrate(ad.experimental.read_lazy(path), "batch", "cell_type", copy=True))
    found.append(ad.experimental.read_lazy(path))
    sida.integrate(found[-1], "batch", "cell_type", as_batch="b0")
    for each in found:
        assert each.obs["inferred_label"].equals(adata.obs["inferred_label"])
        np.testing.assert_allclose(each.obsm["X_sida_plus"], adata.obsm["X_sida_plus"], atol=1e-3)


def test_extend_refuses_labels_that_are_no_types_and_counts_what_taught_it(tmp_path):
    adata, model = as_anndata(make_cells()), tmp_path / "m.sida"
    sida.integrate(adata, "batch", "cell_type", model=model)
    reference = sida.Reference.load(model)
    adata.obs["donor"] = np.random.default_rng(0).choice(["d1", "d2", "d3"], adata.n_obs)
    with pytest.raises(sida.InputError, match="cannot be predicted"):
        reference.extend(adata, "batch", "donor")
    with pytest.raises(sida.InputError, match="several known"):
        reference.extend(adata, "donor", "donor")
    adata.obs["half"] = adata.obs["cell_type"].where(np.arange(adata.n_obs) % 2 == 0)
    grown = reference.extend(adata, "batch", "half")
    assert grown.origin["learned_from"][-1]["cells"] == adata.obs["half"].count()


def test_dir_lists_the_api():
    assert {"integrate", "evaluate", "Reference"} <= set(dir(sida))
    assert all(hasattr(sida, name) for name in dir(sida))
