"""Running the workflow as a user does, and reading what it made."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[2]
SIDA = Path(sys.executable).with_name("sida")

SMALL = {
    "collections": {
        "demo": {
            "samples": "config/collections/demo/samples.tsv",
            "labels": "config/collections/demo/labels.tsv",
            "methods": ["harmony", "sida", "sida_plus"],
            "seeds": [0],
            "layouts": [],
            "settings": {"sida": {"steps": 1200, "minibatch": 32, "learning_rate": 0.001}},
            "scoreboard": {"methods": ["harmony", "sida_plus", "label_control"]},
            "mapping": {
                "methods": ["harmony", "sida_plus"],
                "queries": ["human1"],
                "targets": 1,
            },
            "classification": {
                "methods": ["scdgn", "logistic"],
                "test": ["human1"],
                "repeats": 1,
                "settings": {"scdgn": {"epochs": 20, "learning_rate": 0.01}},
            },
        }
    }
}


def run(*command, cwd=ROOT, path=None, succeeds=True):
    """The command's output, both streams together."""
    environment = os.environ | ({"PATH": f"{path}{os.pathsep}{os.environ['PATH']}"} if path else {})
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
    return done.stdout


def conda_env(tmp_path_factory, name, *packages):
    folder = Path(os.environ.get("SIDA_TEST_CONDA") or tmp_path_factory.getbasetemp()) / name
    if not (folder / "bin").exists():
        run("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *packages)
    return folder


def configure(folder, config):
    (folder / "config").mkdir(exist_ok=True)
    (folder / "config/config.yaml").write_text(yaml.safe_dump(config))


def planned(folder, *options, sida=SIDA):
    """The number of jobs that a run would start, by rule."""
    text = run(sida, "run", "--quiet", "rules", "--dry-run", *options, cwd=folder)
    jobs = {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", text, re.MULTILINE)}
    assert jobs or "Nothing to be done" in text, text
    return {rule: count for rule, count in jobs.items() if rule not in ("total", "all")}


def table(results, name):
    return pd.read_csv(results / f"tables/{name}.tsv", sep="\t")


def check_small_study(results):
    """What any install must find with `SMALL`."""
    metrics = table(results, "metrics").set_index(["metric", "method"])["value"]
    rate = metrics["true_positive_rate"]
    assert rate["label_control"] > 0.85
    assert rate["sida_plus"] > rate["harmony"] > rate["unintegrated"]
    assert metrics["asw_f1", "sida"] > metrics["asw_f1", "unintegrated"]

    board = table(results, "scoreboard").set_index(["metric", "method"])["value"]
    assert (
        board["mean", "sida_plus"] > board["mean", "harmony"] > 0.7 > board["mean", "label_control"]
    )

    for metric in ("hidden", "noisy", "mixing"):
        assert board[metric, "sida_plus"] > board[metric, "sida_plus_unlabelled"]
    verdict = table(results, "verdict").set_index("question")["answer"]
    gain = board["mean", "sida_plus"] - board["mean", "sida_plus_unlabelled"]
    assert verdict["best_method"] == "sida_plus"
    assert abs(float(verdict["labels_gain"]) - gain) < 1e-3 and gain > -0.03
    assert "noisy" in set(table(results, "warnings")["holdout"])
    assert table(results, "label_types")["cells"].sum() == 2306

    accuracy = table(results, "mapping").set_index("method")["accuracy"]
    assert set(accuracy.index) == {"single_batch", "harmony", "sida_plus", "sida_plus_corrected"}
    assert accuracy["harmony"] > 0.88 > accuracy["single_batch"] > 0.7
    assert accuracy["sida_plus"] > 0.95
    assert accuracy["sida_plus_corrected"] > accuracy["single_batch"]
    assert table(results, "classification")["accuracy"].min() > 0.88

    genes = table(results, "key_genes").groupby(["method", "cell_type"])["gene"].agg(set)
    for method in ("scdgn", "logistic"):
        assert genes[method, "beta"] & {"INS", "IAPP"}
        assert "GCG" in genes[method, "alpha"]
    for name in ("report.html", "integrated.h5ad", "reference.sida", "figures/metrics.pdf"):
        assert (results / name).stat().st_size > 5000
