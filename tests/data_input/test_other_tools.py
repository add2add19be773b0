"""Files as other tools write them. What is no cell or gene is never taken for one."""

import gzip
import re
import shutil
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io

from data_input import made
from sida.core.errors import InputError
from sida.core.findings import Findings
from sida.harmonise.single import cells_from
from sida.io.readers import read_cells

GENE, CELL = np.mgrid[1:31, 1:41]
ANALYSED = (GENE * CELL % 7 + (GENE + CELL) % 2).T
"""What analyse.R writes, as cells × genes."""
LIMMA = ["--batch", "batch", "--label", "cell_type", "--method", "limma"]


def expression(path, **options):
    """The cells × genes that a method would see, and the ledger's dropped items."""
    adata = read_cells(path, findings=(findings := Findings()), **options)
    cells, ledger = cells_from(
        adata, batch_key=None, label_key=None, source="in", findings=findings
    )
    frame = pd.DataFrame(cells.expression.values.toarray(), adata.obs_names, cells.expression.genes)
    return frame, {entry.item for entry in ledger.entries if entry.action == "dropped"}


def assert_is(frame, adata):
    assert (list(frame.index), list(frame.columns)) == (
        list(adata.obs_names),
        list(adata.var_names),
    )
    np.testing.assert_array_equal(frame, adata.to_df())


def barcoded():
    adata = made.cells()
    letters = np.random.default_rng(0).choice(list("ACGT"), (adata.n_obs, 12))
    adata.obs_names = list(map("".join, letters))
    return adata


@pytest.mark.parametrize(
    ("name", "label", "left"),
    [
        ("analysed", "Idents", {"assays/ADT", "layers/data", "layers/scale.data"}),
        ("split", "ident", {"layers/data", "layers/scale.data"}),
        ("list", "ident", set()),
        ("sce", "type", {"assays/logcounts", "altExps/ADT"}),
    ],
)
def test_r_objects_after_an_analysis(name, label, left, sida):
    path = made.R_FILES / f"{name}.rds"
    frame, dropped = expression(path)
    np.testing.assert_array_equal(frame, ANALYSED)
    assert dropped == left
    shutil.copy(path, "download")
    sida("integrate", "download", "--batch", "donor", "--label", label, "-o", "out.h5ad")
    out = ad.read_h5ad("out.h5ad")
    assert out.obs[label.replace("Idents", "ident")].tolist() == ["B", "T"] * 20
    assert out.obs["donor"].tolist() == ["d1"] * 20 + ["d2"] * 20
    assert name == "list" or out.obsm["X_pca"].shape == (40, 3)


def test_a_part_of_split_layers_cannot_be_taken_for_the_whole():
    with pytest.raises(InputError, match=r"no layer 'counts\.1'.*'counts'"):
        read_cells(made.R_FILES / "split.rds", slot="counts.1")


def test_annotation_columns_and_summary_rows():
    adata = barcoded()
    about = pd.DataFrame(
        {"Chr": "chr1", "Start": 100, "End": 900, "Length": 801, "my_rank": 3}, adata.var_names
    )
    table = about.join(adata.to_df().T)
    rows = [
        "__no_feature",
        "N_multimapping",
        "ERCC-00002",
        "CD3_TotalSeqB",
        "chr1:1000-2000",
        "n_genes",
    ]
    table = pd.concat([table, table.iloc[[0] * len(rows)].set_axis(rows)])
    frame, dropped = expression(made.put("counts.dge", "# a comment\n" + table.to_csv(sep="\t")))
    assert_is(frame, adata)
    assert dropped == {"Start", "End", "Length", "my_rank", *rows}


def test_qc_columns_beside_the_genes():
    adata = barcoded()
    table = adata.to_df().assign(**{"nCount_RNA": 500, "percent.mt": 1.5, "UMAP_1": -3.0})
    assert_is(expression(made.put("in.csv", table.to_csv()))[0], adata)


@pytest.mark.parametrize("column", ["feature_type", "Type", "modality"])
def test_antibodies_under_any_usual_column(column):
    adata = made.cells()
    adata.var[column] = ["protein_coding"] * 38 + ["ADT"] * 2
    adata.write_h5ad("in.h5ad")
    assert_is(expression("in.h5ad")[0], adata[:, :38])


@pytest.mark.parametrize("order", [["gene", "cell"], ["cell", "gene"]])
def test_a_long_table(order):
    adata = barcoded()
    long = adata.to_df().rename_axis(index="cell", columns="gene").stack().rename("count")
    text = long[long > 0].reorder_levels(order).to_csv(sep="\t")
    assert_is(
        expression(made.put("in.tsv.gz", text))[0].loc[adata.obs_names, adata.var_names], adata
    )
    with pytest.raises(InputError, match="long table"):
        read_cells(made.put("in.csv", long.reset_index().assign(sample="s").to_csv(index=False)))


def kallisto(adata):
    scipy.io.mmwrite(made.put("kb/cells_x_genes.mtx", ""), adata.X)
    lists = {"barcodes": adata.obs_names, "genes": made.ids(adata), "genes.names": adata.var_names}
    for name, values in lists.items():
        made.put(f"kb/cells_x_genes.{name}.txt", "\n".join(values))
    return "kb"


def parse(adata):
    scipy.io.mmwrite(made.put("parse/count_matrix.mtx", ""), adata.X)
    genes = pd.DataFrame(
        {"gene_id": made.ids(adata), "gene_name": adata.var_names, "genome": "hg38"}
    )
    made.put("parse/all_genes.csv", genes.to_csv(index=False))
    made.put("parse/cell_metadata.csv", adata.obs.to_csv(index_label="bc_wells"))
    assert read_cells("parse").obs["batch"].tolist() == adata.obs["batch"].tolist()
    return "parse"


def two_genomes(adata):
    prefixed = adata.copy()
    prefixed.var_names = [
        ("GRCh38_" if at < 20 else "mm10___") + n for at, n in enumerate(adata.var_names)
    ]
    return made.tenx_h5(prefixed, "in.hdf5")


def two_old_genomes(adata):
    with h5py.File("in.h5", "w") as file:
        for name, part in {"hg19": adata[:, :20].copy(), "mm10": adata[:, 20:].copy()}.items():
            arrays = {
                key: getattr(part.X, key).astype(np.int32) for key in ("data", "indices", "indptr")
            }
            genes = np.array(f"{name}_" + part.var_names, dtype="S")
            names = {
                "genes": genes,
                "gene_names": genes,
                "barcodes": np.array(part.obs_names, dtype="S"),
            }
            file.create_group(name).update(arrays | names | {"shape": part.shape[::-1]})
    return "in.h5"


def loom(adata):
    with h5py.File("in.loom", "w") as file:
        file["matrix"], file["layers/spliced"] = (adata.X.T.toarray(),) * 2
        file["row_attrs/Gene"] = np.array(adata.var_names, dtype="S")
        file["col_attrs/CellID"] = adata.obs_names.to_numpy(dtype=object)
    return "in.loom"


def h5mu(adata):
    with h5py.File("in.h5mu", "w") as file:
        ad.io.write_elem(file, "mod", {"prot": adata[:, :3].copy(), "rna": adata})
        ad.io.write_elem(file, "obs", adata.obs.rename(columns={"batch": "donor"}))
    assert "donor" in read_cells("in.h5mu").obs
    return "in.h5mu"


def zipped_zarr(adata):
    adata.write_zarr("in.zarr")
    return shutil.make_archive("in.zarr", "zip", "in.zarr")


def packed(adata):
    made.triplet(adata, "top/filtered", gz=".gz")
    return shutil.make_archive("in", "gztar", base_dir="top")


def h5ad(adata):
    adata.write_h5ad("in.h5ad")
    return "in.h5ad"


WRITERS = [kallisto, parse, two_genomes, two_old_genomes, loom, h5mu, zipped_zarr, packed, h5ad]


@pytest.mark.parametrize("write", WRITERS)
def test_pipelines_output_as_it_comes_gzipped_or_renamed(write):
    adata = made.cells((20, 20))  # square, so that the shape cannot tell the orientation
    path = Path(write(adata.copy()))
    assert_is(expression(path)[0].loc[adata.obs_names], adata)
    if path.is_file():
        Path("GSE1.data").write_bytes(gzip.compress(path.read_bytes()))
        assert_is(expression("GSE1.data")[0].loc[adata.obs_names], adata)


def test_the_advice_names_an_option_of_that_door_which_works(sida, refused):
    adata = made.cells()
    made.triplet(adata, "in")
    Path("in/genes.tsv").write_bytes(Path("in/features.tsv").read_bytes())
    adata.to_df().to_csv("plain.csv")
    adata.layers["kept"], adata.X = adata.X, -adata.X
    fixes = {"in": "in/genes.tsv", "plain.csv": "cells_by_genes", h5ad(adata): "kept"}
    for path, value in fixes.items():
        (flag,) = re.findall(r"--[a-z-]+", refused("check", path).err)
        sida("check", path, flag, value)
        with pytest.raises(InputError, match="sample sheet's column") as refusal:
            made.load({"dataset": "a", "path": path})
        column = re.search("`(.*?)`", str(refusal.value))[1]
        assert made.load({"dataset": "a", "path": path, column: value})[0].shape == adata.shape


def test_counts_are_used_wherever_the_input_has_them(sida):
    adata = made.cells()
    counts, adata.X = adata.X, adata.X.multiply(np.linspace(1.1, 1.2, 40)).log1p().tocsr()
    adata.layers["raw_counts"] = counts
    np.testing.assert_array_equal(expression(h5ad(adata))[0], counts.toarray())
    assert "log values" in sida("check", "in.h5ad", "--layer", "X").out
