"""Which runs, tables and figures a collection's config asks for."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sida.core import limits
from sida.io.beside import read_with
from sida.io.sheet import Location
from sida.methods import catalogue
from sida.pipeline.config import QUERY_FILES, Study

TABLE_FIGURES = {  # each is drawn by the rule that makes its table
    "scoreboard": ("scoreboard", "scoreboard_by_type"),
    "metrics": ("metrics", "robustness"),
    "mapping": ("mapping", "mapping_means"),
    "classification": ("classification", "classification_by_type"),
    "responses": ("responses", "differential_expression", "abundance", "states"),
    "markers": ("markers",),
    "composition": ("composition",),
    "study_labels": ("tree", "label_types"),
    "training": ("training", "runtime"),
}
RESERVED = {
    "obs": [
        "harmonised_label",
        "inferred_label",
        "inferred_subtype",
        "inferred_term",
        "inferred_confidence",
        "population",
        "doubted",
        "likelier_label",
        "label_trust",
    ],
    "obsm": ["X_umap"]
    + [f"X_{kind}{name}" for name in catalogue.methods() for kind in ("", "umap_", "tsne_")],
}
"""The names that results take in integrated.h5ad, whichever methods run."""
POOLED = "pooled_"
SOURCE_KEYS = (
    *("samples", "labels", "data_dir", "cache", "orthologues", "min_genes", "prefix_ids"),
    *("baseline", "tissue"),
)
BATCH_KEYS = {"mapping": ("queries", "targets"), "classification": ("test", "validation")}


def sources(study: Study) -> dict[str, Any]:
    """The keys that decide what the harmonised cells are."""
    return {key: study[key] for key in SOURCE_KEYS}


def inputs(study: Study) -> dict[str, Any]:
    """Those keys, and all else that the config names and the input must have."""
    batches = {
        f"{stage}.{key}": study[stage][key]
        for stage, keys in BATCH_KEYS.items()
        for key in keys
        if isinstance(study[stage][key], list)
    }
    obsm = tuple(entry["key"] for entry in study["embeddings"].values())
    files = {"queries": study["queries"], "gene_sets": study["classification"]["gene_sets"]}
    return sources(study) | files | {"batches": batches, "obsm": obsm}


def query_files(queries: Iterable[Mapping[str, Any]]) -> list[Path]:
    """All that is read for these queries: for a member its archive, and for a matrix its lists."""
    places = (
        Location.parse(query[key]) for query in queries for key in QUERY_FILES if key in query
    )
    return [path for place in places for path in read_with(place.under("."))]


def embedded(study: Study) -> list[str]:
    """The methods, then the embeddings that the user brought."""
    return [*study["methods"], *study["embeddings"]]


def main_layout(study: Study) -> list[str]:
    """The kind that the report opens with, if there is any."""
    return sorted(study["layouts"])[-1:]


def refitted(study: Study, method: str) -> bool:
    """Whether the scoreboard fits it for itself: with spoiled labels, or on its sample."""
    entry = catalogue.registry()[method] if method in study["methods"] else None
    return bool(entry and (entry.supervised or study["scoreboard"]["cells"]))


def on_scoreboard(study: Study) -> list[str]:
    return study["scoreboard"]["methods"]


def seeds(study: Study, method: str) -> list[int]:
    return study["seeds"][:1] if method in study["single_seed"] else study["seeds"]


def has_reference(study: Study) -> bool:
    return catalogue.DEFAULT in study["methods"]


def mapped(study: Study) -> dict[str, tuple[str, str | None]]:
    """The rows of the leave-one-out table, each with its route and the method that it fits."""
    chosen = study["mapping"]["methods"]
    direct = [name for name in chosen if catalogue.method(name).reference]
    rows = {name: ("direct" if name in direct else "ingest", name) for name in chosen}
    if study["mapping"]["corrected"]:
        rows |= {f"{name}_corrected": ("corrected", name) for name in direct}
    return {catalogue.BASELINE_REFERENCE: ("baseline", None), **rows} if rows else {}


def represented(study: Study) -> list[str]:
    """The classifiers whose hidden layer can be drawn."""
    return [n for n in study["classification"]["methods"] if catalogue.registry()[n].representation]


def with_key_genes(study: Study) -> list[str]:
    stage = study["classification"]
    able = [name for name in stage["methods"] if "rank_genes" in catalogue.registry()[name].steps]
    return able if stage["key_genes"] else []


def split(study: Study, name: str) -> dict[str, Any]:
    """The arguments of `holdouts.split`."""
    stage = study["classification"]
    batches = {"test": stage["test"], "validation": stage["validation"]}
    return batches | {"name": name, "bits": stage["information"][name]}


def scoreboard_cells(study: Study) -> int:
    return study["scoreboard"]["cells"] or limits.SCOREBOARD_CELLS


def plan(study: Study, method: str, holdout: str, seed: int) -> dict[str, Any]:
    """All of the config that one job of the rule `fit` uses."""
    entry, stage, step = catalogue.registry()[method], study["classification"], "integrate"
    options: dict[str, Any] = {"kind": holdout}
    if holdout in stage["information"]:
        step, options = "classify", {"kind": "split", "repeats": stage["repeats"]}
        options |= split(study, holdout)
    elif holdout.startswith(POOLED):
        options = {"kind": "pooled"} | split(study, holdout.removeprefix(POOLED))
    elif holdout == "labelled":
        step = "rank_genes"
    elif holdout == "folds":
        options |= {"queries": study["mapping"]["queries"], "sample": study["mapping"]["cells"]}
    elif holdout == "scoreboard":
        options |= {"unlabelled": entry.runs_unlabelled, "supervised": entry.supervised}
        options |= {"sample": scoreboard_cells(study), "given": bool(study["scoreboard"]["cells"])}
    used = holdout == "folds" or (holdout, seed) == ("given", study["seeds"][0])
    return {
        "holdouts": options,
        "step": step,
        "settings": (study if step == "integrate" else stage)["settings"][method],
        "device": study["device"],
        "reference": entry.reference and used,
        "entry": (entry.labels, entry.fixed),
    }


def fits(study: Study) -> list[tuple[str, str, int]]:
    """The method, holdout and seed of every job of the rule `fit`."""
    stage, entries = study["classification"], catalogue.registry()
    scored = [m for m in on_scoreboard(study) if refitted(study, m)]
    repeated = on_scoreboard(study) * (not study["scoreboard"]["cells"])
    jobs = [
        (m, "given", seed)
        for m in study["methods"]
        for seed in seeds(study, m)[: None if study["paper_metrics"] or m in repeated else 1]
    ]
    jobs += [(m, "scoreboard", seed) for m in scored for seed in seeds(study, m)]
    jobs += [(m, "folds", study["seeds"][0]) for m in study["mapping"]["methods"]]
    for name in stage["information"]:
        jobs += [(m, name, 0) for m in stage["methods"]]
        jobs += [(a, POOLED + name, 0) for m in stage["methods"] if (a := entries[m].aligner)]
    return jobs + [(m, "labelled", 0) for m in with_key_genes(study)]


def tables(study: Study) -> list[str]:
    names = ["runtime", "training", "ledger", "warnings", "caveats"]
    names += ["study_labels", "markers", "composition", "mixing"]
    if study["paper_metrics"]:
        names += ["metrics", "metrics_wide", "metrics_by_seed"]
    if study["conditions"]:
        names += ["responses", "differential_expression", "abundance", "abundance_by_sample"]
        names += ["gene_sets", "states"]
    if on_scoreboard(study):
        names += ["scoreboard", "scoreboard_by_seed", "scoreboard_by_type", "overcorrection"]
        names += ["verdict", *["scib"] * study["scoreboard"]["scib"]]
    if mapped(study):
        names.append("mapping")
    if has_reference(study):
        names += ["doubted_labels", "label_types", "tree", "related_types", "atlas_populations"]
        names += ["labels", "since_last_run"]
    if study["queries"]:
        names += ["queries", "populations", "query_labels"]
    if study["classification"]["methods"]:
        names += ["classification", "classification_by_type"]
    if with_key_genes(study):
        names.append("key_genes")
        if study["classification"]["gene_sets"]:
            names.append("enrichment")
    return names


def figures(study: Study) -> list[str]:
    colours = ["type", "batch", "study", "condition"][: 3 + study["conditions"]]
    grids = [
        f"{kind}_by_{colour}"
        for kind in study["layouts"] * bool(study["draw"])
        for colour in colours
    ]
    grids += [f"query_{name}" for name in study["queries"]]
    if represented(study):
        grids += ["representations_by_type", "representations_by_batch"]
    own = [name for table in tables(study) for name in TABLE_FIGURES.get(table, ())]
    return grids + [name for name in own if name != "robustness" or len(study["seeds"]) > 1]
