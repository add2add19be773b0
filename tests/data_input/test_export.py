"""`sida export --cellxgene`. With CELLXGENE_SCHEMA set to CZI's validator, it is asked too."""

import os
import subprocess
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from data_input import made
from sida.cli import main
from sida.core.findings import Findings
from sida.export.tables import gencode_ids
from sida.harmonise.collection import load_with_own
from sida.harmonise.genes import Genes
from sida.io.h5ad import write_h5ad
from sida.io.tables import read_tsv

IDS = {"MPO": "ENSG00000005381", "CD14": "ENSG00000170458", "ATP5E": "ENSG00000124172"}
ANSWERS = {
    **{"title": "Blood", "tissue-type": "tissue", "tissue": "Blood", "assay": "10X 3’ v3"},
    **{"suspension": "cells", "disease": "healthy", "donor": "batch", "sex": "sex"},
    **{"stage": "45 years", "ethnicity": "unknown", "primary": "yes"},
}


def atlas(genes=(*IDS, "NOT-A-GENE")):
    counts = [[1, 0, 2, 9], [0, 3, 1, 0], [4, 4, 0, 1], [2, 0, 0, 0]]
    adata = made.tiny(counts, list(genes), batch=list("aabb"), sex=["F", "F", "Male", "Male"])
    adata.obs["inferred_term"] = ["CL:0000236", "CL:0000084", None, "CL:0000236"]
    adata.obs["cell_type"] = ["B cells", "T", "mystery", "NK"]
    adata.obsm["X_umap"] = np.arange(8.0).reshape(4, 2)
    return adata


@pytest.fixture
def export(capsys):
    def run(adata, status=0, **changes):
        if adata is not None:
            Path("run").mkdir(exist_ok=True)
            write_h5ad(adata, "run/integrated.h5ad")
        words = [f"--{key}={text}" for key, text in (ANSWERS | changes).items() if text]
        command = ["export", "run", "--cellxgene", "-o", "out.h5ad", *words]
        assert main(command) == status and not (status and Path("out.h5ad").exists())
        return capsys.readouterr().err if status else ad.read_h5ad("out.h5ad")

    return run


def changes():
    return read_tsv("out.ledger.tsv").groupby(["kind", "action"])["item"].agg(list).to_dict()


def test_the_export_has_counts_ids_terms_and_the_layout(export):
    adata = atlas()
    adata.layers["counts"], adata.X = adata.X, adata.X.log1p()
    out = export(adata)
    assert out.var_names.tolist() == out.raw.var_names.tolist() == list(IDS.values())
    assert out.raw.X.dtype == np.float32 and (adata.layers["counts"][:, :3] != out.raw.X).nnz == 0
    assert np.allclose(out.X.expm1().sum(axis=1), 10_000)
    assert out.obs.iloc[2].to_dict() == {
        **{"cell_type_ontology_term_id": "unknown", "tissue_type": "tissue"},
        **{"tissue_ontology_term_id": "UBERON:0000178", "assay_ontology_term_id": "EFO:0009922"},
        **{"suspension_type": "cell", "disease_ontology_term_id": "PATO:0000461", "donor_id": "b"},
        **{"sex_ontology_term_id": "PATO:0000384", "is_primary_data": True},
        "development_stage_ontology_term_id": "HsapDv:0000139",
        "self_reported_ethnicity_ontology_term_id": "unknown",
        **{"batch": "b", "author_sex": "Male", "author_cell_type": "mystery", "inferred_term": ""},
    }
    assert out.obs["cell_type_ontology_term_id"].iloc[0] == "CL:0000236"
    assert out.uns["organism_ontology_term_id"] == "NCBITaxon:9606"
    assert np.array_equal(out.obsm[out.uns["default_embedding"]], adata.obsm["X_umap"])
    assert changes()["gene", "dropped"] == ["NOT-A-GENE"]
    assert export(None, label="cell_type").obs["cell_type_ontology_term_id"].iloc[3] == "CL:0000623"


def test_one_message_asks_for_all_that_is_lacking_or_wrong(export):
    adata = atlas()
    del adata.obsm["X_umap"]
    adata.obs["stage"], adata.obs["Species"] = "III", ["human", "mouse"] * 2
    said = export(adata, 1, **dict.fromkeys(ANSWERS, "") | {"tissue": "bone marow"})
    assert all(f"--{key}" in said for key in ANSWERS.keys() - {"sex"}) and "--sex" not in said
    assert "'bone marrow'" in said and "--umap" in said and "III" not in said
    assert "not all its cells are human" in said
    assert "Did you mean 'batch'?" in export(adata, 1, donor="btch")


def test_a_table_answers_by_batch_and_an_option_for_the_rest(export):
    table = "My samples\n\nBatch;Assay;Disease;Tissue type;tissue\na;Seq-Well;{};organoid;lung\n"
    table = table.format("influenza || COVID-19")
    blanks = {"assay": "", "disease": "", "tissue-type": "", "tissue": "", "metadata": "m.csv"}
    made.put("m.csv", table)
    assert "(missing for 'c2' and 1 more)" in export(atlas(), 1, **blanks)
    obs = export(None, metadata="m.csv").obs
    assert obs["assay_ontology_term_id"].tolist() == ["EFO:0008919"] * 2 + ["EFO:0009922"] * 2
    made.put("m.csv", table + "b;EFO:0008931;normal;cell line;CVCL_0030\n")
    obs = export(None, **blanks).obs
    assert obs["assay_ontology_term_id"].tolist() == ["EFO:0008919"] * 2 + ["EFO:0008931"] * 2
    assert obs["disease_ontology_term_id"].iloc[0] == "MONDO:0005812 || MONDO:0100096"
    assert obs[["donor_id", "sex_ontology_term_id"]].iloc[3].tolist() == ["na", "na"]


def test_a_misspelt_column_or_row_of_the_table_is_named(export, capsys):
    made.put("m.csv", "batch,desease\na,influenza\nbb,influenza\n")
    export(atlas(), metadata="m.csv")
    assert "'desease', 'bb' is no option" in capsys.readouterr().err


def awkward():
    adata = ad.concat([atlas(), atlas()[:3]], merge="same")
    adata.X = made.tiny(
        [*atlas().X.toarray(), [1, 0, 2, 0], [0, 0, 0, 5], [7, 7, 7, 7]], [*"abcd"]
    ).X
    adata.obs["flag"] = pd.array([True, None] * 3 + [False])
    adata.obs["kept"], adata.obs["n"] = pd.Categorical([True] * 7), pd.array([1] * 6 + [None])
    adata.obs["__x"], adata.obsm["X_bad name"] = "x", np.ones((7, 2))
    return adata


def test_cells_that_the_schema_refuses_are_left_out_and_listed(export):
    out = export(awkward())
    assert out.obs_names.tolist() == ["c0", "c1", "c2", "c3", "c2-1"]
    assert out.obsm["X_umap"][-1].tolist() == [4, 5] and out.raw.X[-1].sum() == 21
    assert changes()["cell", "dropped"] == ["c1", "c0"] and changes()["cell", "renamed"] == ["c2"]
    assert changes()["slot", "dropped"] == ["obsm/X_bad name"]


def test_a_data_set_without_counts_is_named_and_can_be_left_out(export):
    first, second = atlas(), atlas()[:, 1:].copy()
    second.X = second.X * 100.37
    rows = made.rows_for(a=first, b=second)
    _, own, _ = load_with_own(
        made.sources(rows[0], rows[1] | {"values": "normalised"}), {}, Findings()
    )
    assert "--keep 'dataset!=b'" in export(own, 1)
    out = export(None, keep="dataset!=b")
    assert out.n_obs == 4 and len(changes()["cell", "dropped"]) == 4
    assert out.varm["measured"].loc[IDS["MPO"]].to_dict() == {"a": True, "b": False}
    assert export(None, values="counts").raw.X.max() == 401


def test_mice_have_their_own_ids_and_stages_and_no_ethnicity(export):
    out = export(atlas(["Mpo", "Cd14", "Ins1", "Ins2"]), stage="3 months", ethnicity="")
    assert out.var_names[0] == "ENSMUSG00000009350"
    assert set(out.obs["development_stage_ontology_term_id"]) == {"MmusDv:0000063"}
    assert set(out.obs["self_reported_ethnicity_ontology_term_id"]) == {"na"}


def test_an_id_that_has_passed_to_another_gene_does_not_join_the_two():
    old, new = "ENSG00000085231", "ENSG00000273841"
    assert gencode_ids(Genes(["TAF9"], [old]), "human") == [old]
    assert gencode_ids(Genes(["TAF9", "AK6"], [old, ""]), "human") == [new, old]


@pytest.mark.skipif("CELLXGENE_SCHEMA" not in os.environ, reason="needs CZI's validator")
def test_czi_s_validator_accepts_an_awkward_atlas(export):
    export(awkward(), disease="influenza || COVID-19", ethnicity="European American")
    subprocess.run([os.environ["CELLXGENE_SCHEMA"], "validate", "out.h5ad"], check=True)
