import runpy
import subprocess
from pathlib import Path

import pytest
import yaml

from sida.benchmark.holdouts import folds
from sida.benchmark.mapping import routes
from sida.core.errors import InputError
from sida.pipeline import digest, sizing
from sida.pipeline.config import load, studies
from synthetic import make_cells

ROOT = Path(__file__).parents[1]
CONFIGS = sorted([*ROOT.glob("config/*.yaml"), *ROOT.glob("config/studies/*.yaml")])


def config(top=None, **collection):
    return {"collections": {"c": {"samples": "s.tsv", **collection}}, **(top or {})}


def test_a_collection_overrides_the_top_level_key_by_key():
    top = {"seeds": [4], "mapping": {"queries": 2, "targets": 1}, "settings": {"sida": {"cap": 9}}}
    own = {"mapping": {"targets": "all"}, "settings": {"sida": {"steps": 5}}, "methods": ["sida"]}
    study = studies(config(top, **own), "f")["c"]
    assert study["seeds"] == [4]
    assert (study["mapping"]["queries"], study["mapping"]["targets"]) == (2, "all")
    assert study["settings"]["sida"].items() >= {"cap": 9, "steps": 5, "minibatch": 64}.items()
    assert study["methods"] == ["unintegrated", "sida", "label_control"]


def test_by_default_the_mapping_does_not_grow_with_the_square_of_the_batches(monkeypatch):
    monkeypatch.setattr(routes, "transfer_labels", lambda atlas, known, query, *_: known[:12])
    mapping = studies(config(), "f")["c"]["mapping"]

    def mappings(batches):
        cells = make_cells(sizes=[12] * batches, genes=10)
        each = (routes.Fold(holdout, None) for holdout in folds(cells, 0, mapping["queries"]))
        return len(routes.mapping_table(cells, "baseline", each, targets=mapping["targets"]))

    assert mappings(4) == 4 * 3
    assert mappings(20) == mappings(40) < 40


def test_collections_share_no_state():
    both = {
        "collections": {name: {"samples": "s", "methods": [name]} for name in ("limma", "sida")}
    }
    for name, study in studies(both, "f").items():
        assert study["mapping"]["methods"] == ["unintegrated", name, "label_control"]


def test_an_embedding_that_may_have_seen_labels_stays_off_the_scoreboard():
    brought = {"unsure": {"key": "X_a"}, "blind": {"key": "X_b", "saw_labels": False}}
    scored = studies(config(embeddings=brought), "f")["c"]["scoreboard"]["methods"]
    assert "blind" in scored
    assert "unsure" not in scored


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (config(method=["sida"]), "unknown key 'method'. Did you mean 'methods'"),
        (config({"mapping": {"querys": 1}}), "mapping: unknown key 'querys'"),
        (config(methods=["harmoni"]), "no method 'harmoni'"),
        (config(settings={"sida": {"step": 1}}), "no setting 'step'"),
        (config(methods=["limma"], mapping={"methods": ["sida"]}), "not in methods"),
        (config(mapping={"queries": [1]}), "in quotes"),
        (config(embeddings={"sida": {"key": "X"}}), "a method's name"),
        (config(threads={"scvii": 2}), "'scvii' is no method"),
        (config({"only": "d"}), "only must be one of c"),
        ({"collections": {"../c": {"samples": "s"}}}, "becomes a file name"),
        (None, "not of type 'object'"),
    ],
)
def test_mistakes_are_named(bad, message):
    with pytest.raises(InputError, match=f"my.yaml: .*{message}"):
        studies(bad, "my.yaml")


@pytest.mark.parametrize("path", CONFIGS, ids=lambda p: p.name)
def test_shipped_configs_are_valid_and_their_sheets_exist(path):
    for study in studies(yaml.safe_load(path.read_text()), path.name).values():
        assert (ROOT / study["samples"]).exists()


def test_the_config_reference_is_current():
    written = runpy.run_path(str(ROOT / "scripts/config_reference.py"))["page"]()
    assert (ROOT / "config/README.md").read_text() == written, "run scripts/config_reference.py"


def test_an_exponent_is_a_number_but_not_in_a_name(tmp_path):
    settings = "settings: {sida: {learning_rate: 1e-3}}"
    text = f"collections:\n  cells: {{samples: 1e3, max_cells: 2e4, {settings}}}"
    (path := tmp_path / "c.yaml").write_text(text)
    study = studies(load(path), "c.yaml")["cells"]
    assert (study["samples"], study["max_cells"]) == ("1e3", 20_000)
    assert study["settings"]["sida"]["learning_rate"] == 0.001


def test_a_repeated_key_is_refused(tmp_path):
    (path := tmp_path / "c.yaml").write_text("seeds: [0]\ncollections: {}\nseeds: [1]\n")
    with pytest.raises(InputError, match="line 3: the key 'seeds' is there twice"):
        load(path)


def test_the_list_of_files_for_remote_modules_is_current():
    listed = subprocess.check_output(ROOT / "scripts/list_files", text=True)
    assert (ROOT / "workflow/files.txt").read_text() == listed, (
        "scripts/list_files > workflow/files.txt"
    )


def test_no_retry_asks_for_more_than_two_days():
    assert [sizing.minutes(500, 1000, attempt) for attempt in (1, 2, 3)] == [1510, 2880, 2880]


def test_every_file_of_a_remote_module_is_text():
    """Snakemake fetches each through `git show`, and fails on bytes that are not UTF-8."""
    for name in (ROOT / "workflow/files.txt").read_text().splitlines():
        assert "\0" not in (ROOT / name).read_bytes().decode(), name


def test_the_tables_that_a_rule_reads_are_part_of_its_code():
    watched = {*digest.dependencies(ROOT / "workflow/scripts/harmonise.py")}
    tables = {*(ROOT / "workflow/sida").rglob("*.tsv")}
    tables -= {*(ROOT / "workflow/sida/export").rglob("*")}  # which no rule runs
    assert tables and tables <= watched
