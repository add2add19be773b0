"""Whatever can be read can be written, and nothing of the user's is damaged or lost."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import sida as library
from data_input import made
from sida.core.files import write_text
from sida.core.findings import Findings
from sida.harmonise.collection import load_with_own
from sida.io.h5ad import write_h5ad
from sida.io.readers import read_cells
from sida.io.rewrite import Rewriter
from sida.pipeline.contents import RESERVED

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KEYS = ["--batch", "batch", "--label", "cell_type"]
COLUMNS = {
    "whole": lambda n: np.arange(n),
    "flag": lambda n: np.arange(n) % 2 == 0,
    "text": lambda n: [f"t{at % 3}" for at in range(n)],
    "ordered": lambda n: pd.Categorical.from_codes(np.arange(n) % 2, ["z", "a"], ordered=True),
    "gaps": lambda n: np.where(np.arange(n) % 2, np.nan, 0.5),
}
NAMES = st.sampled_from(["a", "b", "label", "dataset", "doubted", "X_umap", "counts", "parents"])
EXTRAS = st.fixed_dictionaries(
    {
        "obs": st.dictionaries(NAMES, st.sampled_from(list(COLUMNS)), max_size=3),
        "var": st.dictionaries(NAMES, st.sampled_from(list(COLUMNS)), max_size=2),
        **{
            slot: st.dictionaries(NAMES, st.integers(1, 3), max_size=2)
            for slot in ("layers", "obsm", "obsp", "varm", "uns")
        },
    }
)


def furnished(extras, genes):
    adata = made.cells((8, 8), genes)
    for slot, size in (("obs", adata.n_obs), ("var", genes)):
        for name, kind in extras[slot].items():
            getattr(adata, slot)[name] = COLUMNS[kind](size)
    makers = {
        "layers": lambda n: (n * adata.X).astype(np.int16),
        "obsm": lambda n: np.full((adata.n_obs, n), n),
        "obsp": lambda n: n * sparse.identity(adata.n_obs, format="csr"),
        "varm": lambda n: np.full((genes, n), n),
        "uns": lambda n: {"n": n},
    }
    for slot, make in makers.items():
        getattr(adata, slot).update({name: make(n) for name, n in extras[slot].items()})
    return adata


def test_every_column_layer_and_embedding_is_in_the_output_or_the_ledger():
    @given(st.lists(EXTRAS, min_size=1, max_size=3))
    def check(extras):
        given = {f"d{at}": furnished(own, 12 + at) for at, own in enumerate(extras)}
        _, own, _ = load_with_own(
            made.sources(*made.rows_for(**given)), RESERVED, findings := Findings()
        )
        write_h5ad(own, "out.h5ad")
        out, entries = ad.read_h5ad("out.h5ad"), findings.ledger.entries
        for at, (dataset, adata) in enumerate(given.items()):
            part = out[16 * at : 16 * at + 16, adata.var_names]
            for slot, name in ((key, name) for key, names in extras[at].items() for name in names):
                rows = [
                    e for e in entries if e.item == f"{slot}/{name}" and e.dataset in ("", dataset)
                ]
                if any(row.action == "dropped" for row in rows):
                    assert len(given) > 1 and slot not in ("obs", "var", "uns")
                    continue
                found = part
                for step in (rows[0].result if rows else f"{slot}/{name}").split("/"):
                    found = getattr(found, step) if found is part else found[step]
                expected = getattr(adata, slot)[name]
                if sparse.issparse(expected):
                    assert (found != expected).nnz == 0 and found.dtype == expected.dtype
                elif slot in ("obs", "var"):
                    assert found.isna().tolist() == expected.isna().tolist()
                    pairs = zip(found.dropna(), expected.dropna(), strict=True)
                    assert all(a == b or str(a) == str(b) for a, b in pairs)
                else:
                    assert np.array_equal(found, expected)

    check()


def test_joined_data_sets_keep_their_logarithms_beside_the_counts():
    adata = made.cells()
    adata.layers["counts"], adata.X = adata.X, adata.X.log1p()
    _, own, _ = load_with_own(made.sources(*made.rows_for(a=adata, b=adata)), RESERVED, Findings())
    own = own[:60, adata.var_names]
    assert (adata.layers["counts"] != own.X).nnz == (own.layers["X_input"] != adata.X).nnz == 0


def test_types_compression_and_the_user_s_columns_are_kept(sida):
    adata = made.cells()
    adata.X, adata.obs["doubted"] = adata.X.astype(np.int32).tocsc(), "mine"
    adata.obsm["X_umap"] = np.ones((60, 2))
    adata.write_h5ad("in.h5ad", compression="gzip")
    assert (
        "doubted_input"
        in sida("integrate", "in.h5ad", *KEYS, "--umap", "--model", "m.sida", "-o", "out.h5ad").err
    )
    out = ad.read_h5ad("out.h5ad")
    assert (out.X.dtype, out.X.format, set(out.obs["doubted_input"])) == (np.int32, "csc", {"mine"})
    assert (out.obsm["X_umap_input"] == 1).all() and out.obsm["X_umap"].std() > 1
    assert "X_umap" in library.Reference.load("m.sida").map(made.cells()).obsm
    with h5py.File("out.h5ad") as file:
        assert file["X/data"].compression == "gzip"


def test_names_and_values_that_h5ad_refuses_are_written():
    adata = made.cells()
    adata.obs = adata.obs.assign(
        **{"a/b": 1, "a_b": 2, "_index": "x", "mixed": [1, "a", None] * 20}
    )
    adata.obs.index.name, adata.uns["p/q"] = "batch", {"r/s": (1, 2)}
    write_h5ad(adata, "out.h5ad")
    out = ad.read_h5ad("out.h5ad")
    assert out.obs.iloc[0, 2:].to_dict() == {"a_b_input": 1, "a_b": 2, "index": "x", "mixed": "1"}
    assert out.uns["p_q"]["r_s"].tolist() == [1, 2]


@pytest.mark.parametrize("copy", [False, True])
def test_backed_objects_and_views_are_integrated(copy):
    made.cells().write_h5ad("in.h5ad")
    for adata in (ad.read_h5ad("in.h5ad", backed="r"), made.cells()[:50]):
        result = library.integrate(adata, "batch", "cell_type", copy=copy) or adata
        assert len(result.obsm["X_sida_plus"]) == adata.n_obs


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.csv.gz"])
def test_a_table_is_written_where_the_name_asks_for_one(name, sida):
    made.cells().write_h5ad("in.h5ad")
    sida("integrate", "in.h5ad", *KEYS, "--model", "m.sida", "-o", name)
    table = pd.read_csv(name, sep="\t" if "TSV" in name else ",", index_col="cell")
    assert (table["inferred_label"] == table["cell_type"]).mean() > 0.9 and "X_sida_plus_2" in table
    sida("map", "m.sida", "in.h5ad", "-o", name)
    assert "predicted_label" in pd.read_csv(name, sep="\t" if "TSV" in name else ",")


@pytest.mark.parametrize(
    ("given", "output", "cause"),
    [
        ("in", "in/out.h5ad", "inside in"),
        ("in/matrix.mtx", "in/barcodes.tsv", "would overwrite"),
        ("in", "file/out.h5ad", "not a folder"),
        ("in", "locked.h5ad", "write-protected"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(given, output, cause, refused):
    made.triplet(made.cells(), "in")
    Path("file").touch()
    Path("locked.h5ad").touch(0o444)
    assert cause in refused("integrate", given, *KEYS, "--model", "m.sida", "-o", output).err


def test_a_mode_and_a_link_are_respected():
    Path("real").touch(0o640)
    Path("link").symlink_to("real")
    write_text("link", "new")
    assert Path("link").is_symlink() and Path("real").read_text() == "new"
    assert Path("real").stat().st_mode & 0o777 == 0o640


def test_a_killed_writer_leaves_the_old_file_whole():
    Path("x").write_text("old")
    code = "import os, sida.core.files as f\nwith f.atomic('x') as s: s.touch(); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert Path("x").read_text() == "old"
    write_text("x", "new")
    assert Path("x").read_text() == "new"


UNS = {
    "doses": pd.DataFrame({"drug": ["a"] * 4, "n": range(4)}, [0.5, 2.5, 5, 10]),
    "flags": pd.DataFrame({"kind": pd.Categorical(["b", "a"], ["b", "a"], True)}, [True, False]),
    "types": pd.DataFrame({"n": [1, 2]}, pd.CategoricalIndex(["b", "a"], ["b", "a"], True)),
    "image": np.zeros((1500, 1500, 3), "u1"),
    "ranks": np.rec.fromarrays([[1.5, 2], [3, 4]], names="a,b"),
    "small": np.float32(0.1),
    "one": 1,
    "also one": 1,
}


@pytest.mark.parametrize("route", ["copied", "whole"])
def test_uns_comes_back_as_it_was(route, sida):
    adata = made.cells()
    adata.uns = UNS | {"deep": {"er": dict(UNS)}, "sida": {"earlier": dict(UNS)}}
    adata.write_h5ad("in.h5ad", compression="gzip")
    if route == "copied":
        sida("integrate", "in.h5ad", *KEYS, "-o", "out.h5ad")
    else:
        write_h5ad(read_cells("in.h5ad"), "out.h5ad", {"compression": "gzip"})
    given, out = ad.read_h5ad("in.h5ad").uns, ad.read_h5ad("out.h5ad").uns
    for found in out, out["deep"]["er"], out["sida"]["earlier"]:
        for name in UNS:
            if isinstance(given[name], pd.DataFrame):
                pd.testing.assert_frame_equal(found[name], given[name])
            else:
                np.testing.assert_array_equal(found[name], given[name], strict=True)
    assert Path("out.h5ad").stat().st_size < Path("in.h5ad").stat().st_size + 300_000


def test_a_copy_follows_new_ids_and_moved_entries():
    adata = made.cells()
    adata.obsm["table"], adata.uns = adata.obs[["batch"]], {"a": 1, "b": {"c": 2}, "gone": 3}
    adata.write_h5ad("in.h5ad")
    rewriter = Rewriter("in.h5ad", adata := read_cells("in.h5ad"))
    adata.obs_names = "new " + adata.obs_names
    adata.uns = {"a": adata.uns["b"], "b": adata.uns["a"]}
    rewriter.write("out.h5ad")
    out = ad.read_h5ad("out.h5ad")
    assert out.obsm["table"].index.equals(adata.obs_names) and out.uns == {"a": {"c": 2}, "b": 1}


def test_results_are_not_added_to_a_file_that_has_since_changed():
    made.cells().write_h5ad("in.h5ad")
    rewriter = Rewriter("in.h5ad", read_cells("in.h5ad"))
    made.cells(genes=50).write_h5ad("in.h5ad")
    with pytest.raises(library.InputError, match="changed since it was read"):
        rewriter.write("out.h5ad")
    assert list(Path().iterdir()) == [Path("in.h5ad")]


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("event", ["another folder", "an empty folder", "replaced"])
def test_a_backed_object_never_reads_another_file(event, dense, monkeypatch):
    cells = made.cells()
    cells.X = cells.X.toarray() if dense else cells.X
    Path("next/empty").mkdir(parents=True)
    cells.write_h5ad("in.h5ad")
    cells[::-1].copy().write_h5ad("next/in.h5ad")
    backed = ad.read_h5ad("in.h5ad", backed="r")
    if event == "replaced":
        Path("next/in.h5ad").replace("in.h5ad")
    else:
        monkeypatch.chdir("next" if event == "another folder" else "next/empty")
    with pytest.raises(library.InputError, match="by its absolute path"):
        library.integrate(backed, "batch", "cell_type")


@pytest.mark.parametrize("command", ["integrate", "map"])
def test_a_full_disk_gives_one_message_and_no_output(command, sida):
    made.cells((1500, 1500), 200).write_h5ad("in.h5ad")
    sida("integrate", "in.h5ad", *KEYS, "--model", "m.sida", "-o", "first.csv")
    before, room = set(Path().iterdir()), Path("in.h5ad").stat().st_size + 50_000
    words = ["m.sida", "in.h5ad"] if command == "map" else ["in.h5ad", *KEYS, "--model", "new.sida"]
    done = subprocess.run(
        [Path(sys.executable).with_name("sida"), command, *words, "-o", "out.h5ad"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    *before_it, line = done.stderr.splitlines()  # an old library may warn as it is imported
    assert not [said for said in before_it if said.startswith(("sida", "Traceback"))]
    assert done.returncode == 1 and line.startswith("sida: out.h5ad") and "Free some space" in line
    assert set(Path().iterdir()) == before
