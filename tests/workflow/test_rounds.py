"""`sida report`, an edit of its label table, and the same command again."""

import re
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import yaml
from projects import SIDA, planned, run, table

from data_input import made
from sida.cli import main
from sida.commands import report
from sida.harmonise.collection import Sources, load_collection
from sida.io.h5ad import write_h5ad
from sida.pipeline import store
from sida.pipeline.digest import AS_WRITTEN, LABELS, rows_by_hand
from test_corrections import blood

COMMAND = ["report", "in.h5ad", "--batch", "batch", "--label", "cell_type", "-o", "out"]
WRITTEN = "original\tcell_type\tlocked\tproposed\nB\tB\t{}\tB | | |\n"


@pytest.fixture
def config_after(tmp_path, monkeypatch):
    """The collection in the config after the command, whose workflow does nothing; or None."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(report, "snakemake", lambda *_: 1)
    blood().write_h5ad("in.h5ad")

    def after(*options):
        main([*COMMAND, *options])
        path = Path("out", report.CONFIG)
        return yaml.safe_load(path.read_text())["collections"]["in"] if path.exists() else None

    return after


def test_set_takes_settings_and_keys_and_they_stay(config_after):
    config_after("--set", "doubt=false", "--set", "scoreboard.cells=5000")
    own = config_after("--set", "separation=0.5", "--set", "seeds=[0, 4]")
    assert own["settings"] == {"sida_plus": {"doubt": False, "separation": 0.5}}
    assert (own["scoreboard"], own["seeds"]) == ({"cells": 5000}, [0, 4])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("dout=false", "doubt"),
        ("doubt", "KEY=VALUE"),
        ("seeds=[0", "KEY=VALUE"),
        ("seeds=a", "seeds"),
    ],
)
def test_a_bad_set_is_refused_before_anything_is_written(config_after, capsys, change, said):
    assert config_after("--set", change) is None and said in capsys.readouterr().err


def test_edits_in_place_are_kept_round_by_round_and_never_passed_over(config_after, capsys):
    config_after()
    for path in (LABELS, AS_WRITTEN):
        made.put(Path("out", path), WRITTEN.format(""))
    assert "labels" not in config_after("--labels", f"out/{LABELS}")
    made.put(Path("out", LABELS), WRITTEN.format("yes"))
    assert "labels" not in config_after("--labels", str(made.put("mine.tsv", WRITTEN.format("no"))))
    assert "has your edits" in capsys.readouterr().err
    assert config_after("--labels", f"out/{LABELS}")["labels"] == "config/labels.tsv"
    made.put(Path("out", LABELS), WRITTEN.format("x"))
    assert config_after()["labels"] == config_after()["labels"] == "config/labels.2.tsv"
    assert Path("out/config/labels.tsv").read_text() == WRITTEN.format("yes")


def test_the_scoreboards_cells_are_those_of_the_rows_by_hand_alone(tmp_path):
    cells = blood()
    cells.X[np.flatnonzero(cells.obs["cell_type"] == "NK")[0]] *= 0
    cells.write_h5ad(tmp_path / "in.h5ad")
    sheet = "dataset,path,batch_column,label_column,study_column\nin,in.h5ad,batch,cell_type,study"
    by_hand = "dataset,original,cell_type,parent,term,proposed\n,nk,killer,T,B cell,\nc,B,x,,,\n"
    by_hand += "in,B,unknown,,,\n"

    def harmonised(labels):
        given = labels and made.put(tmp_path / "labels.csv", labels)
        sources = Sources(made.put(tmp_path / "sheet.csv", sheet), given, tmp_path, tmp_path)
        write_h5ad(load_collection(sources)[0], tmp_path / "cells.h5ad")
        return tmp_path / "cells.h5ad"

    expected = store.load_cells(harmonised(by_hand))
    rows = rows_by_hand(made.put(tmp_path / "both.csv", by_hand + "c,T,CD4 T,,,T | | |\n"))
    found = store.load_cells(harmonised(None), rows=rows)
    assert {"killer", "x", "T"} < set(found.types) and "B" not in found.types
    assert found.labels.tolist() == expected.labels.tolist()
    assert all(getattr(found, n) == getattr(expected, n) for n in ("parents", "declared", "terms"))


@pytest.mark.workflow
def test_corrections_hold_and_rerun_only_what_they_bear_on(tmp_path):
    blood().write_h5ad(tmp_path / "in.h5ad")
    short = ["seeds=[0]", "methods=[sida_plus]", "draw=[]", "scoreboard.methods=[sida_plus]"]
    command = [SIDA, *COMMAND, "--study", "study", *(f"--set={change}" for change in short)]
    assert "Since the last run" not in run(*command, cwd=tmp_path)
    out = tmp_path / "out"
    fits = {path: path.stat().st_mtime_ns for path in out.glob("work/fits/*/*.npz")}
    labels = pd.read_csv(out / LABELS, sep="\t").astype(object)
    labels.loc[labels["original"] == "T", "locked"] = "yes"
    labels.loc[labels["original"] == "(new 1)", "cell_type"] = "mast cell"
    labels.loc[labels["original"] == "FCGR3A+ Mono", "cell_type"] = "CD14 Mono"
    labels.to_csv(out / LABELS, sep="\t", index=False)
    own = ad.read_h5ad(out / "integrated.h5ad").obs["population"] == "new 1"

    assert "Since the last run" in run(*command, cwd=tmp_path)
    obs = ad.read_h5ad(out / "integrated.h5ad").obs
    assert set(obs["inferred_label"][obs["original_label"] == "T"]) == {"T"}
    assert (obs["harmonised_label"] == "mast cell").equals(own)
    assert set(obs["harmonised_label"][obs["original_label"] == "FCGR3A+ Mono"]) == {"CD14 Mono"}
    changes = table(out, "since_last_run").set_index("after")
    assert changes.loc["mast cell", ["before", "cells"]].tolist() == ["unknown", own.sum()]
    again = {
        f"{p.parent.name} {p.stem}" for p, time in fits.items() if p.stat().st_mtime_ns != time
    }
    assert again == {"sida_plus given.0", "label_control given.0"}
    rules = set(re.findall(r"rule (\w+):", (out / "logs/workflow.log").read_text()))
    assert "report_page" in rules and not rules & {"preprocess", "scoreboard"}
    assert not (out / "earlier").exists()

    # Beside a change of the table, each other change is still seen.
    with (out / "config/labels.tsv").open("a") as file:
        file.write("\tNK\tkiller\n")
    jobs = planned(out)
    assert (jobs["fit"], jobs["scoreboard"]) == (3, 1) and "preprocess" not in jobs
    blood()[1:].write_h5ad(tmp_path / "in.h5ad")
    jobs = planned(out)
    assert (jobs["fit"], jobs["preprocess"]) == (4, 1)
