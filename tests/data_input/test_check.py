"""`sida check`."""

import re
from pathlib import Path

import numpy as np
import pytest

from data_input import made

COLUMNS = ["--batch", "batch", "--label", "cell_type"]


def config(*rows, more=""):
    made.sheet(*rows)
    return made.put(
        "c.yaml", f"min_genes: 10\ncollections:\n  mine:\n    samples: samples.tsv\n{more}"
    )


def test_demo_is_sound(sida, monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    assert "0 errors, 0 warnings" in sida("check", "--config", "config/config.yaml").out


def test_sound_file_shows_types_by_batch(sida):
    adata = made.cells((60, 60))
    made.rows_for(a=adata)
    printed = sida("check", "a.h5ad", *COLUMNS).out
    first, second = adata.obs.query("cell_type == 'type0'")["batch"].value_counts().sort_index()
    assert re.search(rf"type0 +{first} +{second}\n", printed)
    assert "0 errors, 0 warnings" in printed


def test_every_problem_of_one_file_in_one_pass(refused):
    adata = made.cells()
    adata.X = -adata.X
    made.rows_for(a=adata)
    made.put("l.csv", "original,cell_type\na,\n")
    printed = refused("check", "a.h5ad", "--batch", "bach", "--label", "x", "--labels", "l.csv")
    for cause in "Did you mean 'batch'", "no label column 'x'", "negative", "l.csv, line 2":
        assert cause in printed.out
    assert "4 errors" in printed.out and "3 more" in printed.err


def test_every_problem_of_a_collection_in_one_pass(refused):
    scaled = made.cells()
    scaled.X = -scaled.X
    sound, negative, cut = made.rows_for(a=made.cells(), b=scaled, c=made.cells(genes=5))
    path = config(
        sound | {"label_column": "celltype"},
        negative,
        cut,
        {"dataset": "d", "path": "absent.h5ad"},
        {"dataset": "e", "path": "a.h5ad", "values": "tpm"},
        more="    labels: absent.tsv\n    queries: {new: {path: new.h5ad}}\n",
    )
    printed = refused("check", "--config", path).out
    causes = "'celltype'", "negative", "share 5 genes", "absent.h5ad", "'tpm'", "absent.tsv"
    assert all(cause in printed for cause in causes) and "7 errors" in printed
    assert "new.h5ad: no such file" in printed


def test_batch_that_the_config_misspells(refused):
    path = config(*made.rows_for(a=made.cells()), more="    mapping: {queries: [b0, B1]}\n")
    assert "queries names 'B1', which is no batch" in refused("check", "--config", path).err


def test_check_downloads_nothing(sida, site):
    path = config({"dataset": "a", "path": f"{site.url}/a.h5ad"})
    assert "a: not checked" in sida("check", "--config", path).out
    assert not site.requests


def test_confounding_is_flagged(sida):
    adata = made.cells((60, 60, 60))
    apart = adata.obs["batch"] == "b2"
    adata.obs["cell_type"] = np.where(apart, "tumour", "normal")
    adata.obs["condition"] = np.where(apart, "ill", "well")
    made.rows_for(a=adata)
    printed = sida("check", "a.h5ad", *COLUMNS, "--condition", "condition").out
    assert "'b2' and the other batches have no type in common" in printed
    assert "the batch explains 100% of the variation in type (0.92 bits)" in printed
    assert "There is one sample of" in printed
    assert re.search("Types in one batch only.*'tumour'", printed)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", [], "c.yaml"),
        ("collections: [", [], "not valid YAML"),
        ("collections: {a: {samples: s.tsv}}", [], "s.tsv: No such file"),
        ("collections: {a: {samples: s.tsv}}", ["--collection", "b"], "no collection 'b'"),
        ("collections: {a: {samples: s.tsv}}", ["--batch", "b"], "--batch is for one file"),
    ],
)
@pytest.mark.parametrize("command", ["check", "labels"])
def test_bad_config_or_options(command, text, options, cause, refused):
    assert cause in refused(command, "--config", made.put("c.yaml", text), *options).err


def test_a_label_ties_its_batch_to_those_that_name_its_subtypes(sida):
    adata = made.cells((60, 60))
    fine = np.resize(["CD4 T", "CD8 T"], 120)
    adata.obs["cell_type"] = np.where(adata.obs["batch"] == "b0", "T", fine)
    made.rows_for(a=adata)
    assert "no type in common" not in sida("check", "a.h5ad", *COLUMNS).out
