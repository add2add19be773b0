"""`sida report` on a case-control study with awkward names."""

import json
import re

import anndata as ad
import numpy as np
import pytest
from projects import ROOT, SIDA, conda_env, planned, run, table

from designed import RAISED, make_study

pytestmark = [pytest.mark.workflow, pytest.mark.xdist_group("messy")]
AWKWARD = "<b>T</b> </script><img src=x onerror=document.title=1>"
KEYS = ("--batch", "donor", "--batch", "tech", "--label", "cell_type", "--condition", "condition")
KEYS += ("--sample", "donor")


def study():
    adata = make_study(donors=3, cells=150)
    adata.obs["cell_type"] = adata.obs["cell_type"].replace({"type3": AWKWARD})
    adata.layers["counts"], adata.X = adata.X.astype(np.int32), adata.X.log1p()
    adata.obs["depth"], adata.var["mine"] = np.arange(adata.n_obs), True
    adata.obs["population"] = np.resize(["AFR", "EUR"], adata.n_obs)
    adata.obsm["X_umap"], adata.uns["note"] = np.ones((adata.n_obs, 2)), "kept"
    return adata


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    study().write_h5ad(folder / "my cells.h5ad")
    return folder / "my out", run(
        SIDA, "report", "my cells.h5ad", *KEYS, "-o", "my out", cwd=folder
    )


def test_it_ends_with_the_verdict_and_leaves_a_config_to_run_again(finished):
    out, printed = finished
    assert printed.splitlines()[-1] == "Report: my out/report.html"
    assert (
        "Was the condition kept: yes" in printed and "Step " in printed and "rule " not in printed
    )
    assert not planned(out)
    assert (
        "Harmony" in re.search("could not protect it: (.*)", (out / "report.html").read_text())[1]
    )
    genes = table(out, "differential_expression").query(
        "adjusted_p_value < 0.05 and log2_fold_change > 1"
    )
    assert set(genes["gene"]) == set(RAISED) and set(genes["cell_type"]) == {"type0", "type1"}


def test_the_user_s_object_comes_back_and_plots(finished):
    import scanpy

    given, out = study(), ad.read_h5ad(finished[0] / "integrated.h5ad")
    assert (
        out.obs_names.equals(given.obs_names)
        and out.uns["note"] == "kept"
        and out.var["mine"].all()
    )
    assert (out.X != given.X).nnz == (out.layers["counts"] != given.layers["counts"]).nnz == 0
    assert out.layers["counts"].dtype == np.int32 and out.obs["depth"].equals(given.obs["depth"])
    assert (out.obsm["X_umap_input"] == 1).all()
    assert out.obs["population_input"].tolist() == given.obs["population"].tolist()
    assert out.obs[["population", "inferred_term"]].isna().all(axis=None)
    assert set(table(finished[0], "tree")["type"]) == set(given.obs["cell_type"])
    assert "obsm/X_umap" in set(table(finished[0], "ledger")["item"])
    assert scanpy.pl.umap(out, color="inferred_label", show=False).collections


def test_without_labels_it_shows_populations(tmp_path):
    study().write_h5ad(tmp_path / "in.h5ad")
    run(SIDA, "report", "in.h5ad", "--batch", "donor", "-o", "out", cwd=tmp_path)
    obs = ad.read_h5ad(tmp_path / "out/integrated.h5ad").obs
    found, page = (
        table(tmp_path / "out", "atlas_populations"),
        (tmp_path / "out/report.html").read_text(),
    )
    assert dict(found[["population", "cells"]].to_numpy()) == dict(obs["population"].value_counts())
    assert obs.groupby("population", observed=True)["cell_type"].nunique().max() == 1
    assert set(table(tmp_path / "out", "markers")["marker_of"]) == set(found["population"])
    genes = table(tmp_path / "out", "markers").groupby("marker_of")["gene"]
    assert all(", ".join(own[:3]) in page for _, own in genes)
    assert re.search(r"batches mix\?</h3>\s*<p class=.lead.>Yes", page) and "Scoreboard" not in page
    cells = json.loads(re.search('id="cells">(.*?)</script>', page)[1])
    assert [each["name"] for each in cells["colourings"]] == ["Type", "Batch"]


def test_a_wrong_column_or_a_folder_of_something_else_is_refused(tmp_path):
    study().write_h5ad(tmp_path / "in.h5ad")
    said = run(
        SIDA, "report", "in.h5ad", "--batch", "donr", "-o", "out", cwd=tmp_path, succeeds=False
    )
    assert "Did you mean 'donor'" in said and not (tmp_path / "out").exists()
    (tmp_path / "report.html").write_text("mine")
    assert "of something else" in run(
        SIDA, "report", "in.h5ad", *KEYS, "-o", ".", cwd=tmp_path, succeeds=False
    )


@pytest.mark.conda
def test_the_documented_route_gives_a_seurat_object(finished, tmp_path_factory):
    env = conda_env(tmp_path_factory, "r", "r-seuratobject", "r-hdf5r")
    (script,) = re.findall(
        r"```r\n(.*?)```", (ROOT / "docs/before-and-after.md").read_text(), re.DOTALL
    )
    script = script.replace("library(Seurat)", "library(SeuratObject)")
    script += """cat("\\nFOUND", sum(LayerData(atlas, "counts")), dim(Embeddings(atlas, "sida")),
        sum(atlas$cell_type == "type0"), sum(atlas$depth), colnames(atlas)[3], "\\n")"""
    (finished[0].parent / "route.R").write_text(script)
    printed = run("Rscript", "../route.R", cwd=finished[0], path=env / "bin")
    out = ad.read_h5ad(finished[0] / "integrated.h5ad")
    facts = [out.layers["counts"].sum(), *out.obsm["X_sida_plus"].shape]
    facts += [(out.obs["cell_type"] == "type0").sum(), out.obs["depth"].sum(), "c2"]
    assert f"FOUND {' '.join(map(str, facts))}" in printed
