"""Which runs, tables and figures a collection's config asks for."""

from typing import Any

from sida.classification.catalogue import classifier
from sida.methods import catalogue
from sida.pipeline.config import Study

TABLE_FIGURES = {  # figure: the table it draws, the function that draws it, its section
    "scoreboard": ("scoreboard_by_seed", "scores.scoreboard", "Scoreboard"),
    "scoreboard_by_type": ("scoreboard_by_type", "heatmaps.scoreboard_types", "Scoreboard"),
    "metrics": ("metrics_by_seed", "scores.metrics", "Paper metrics"),
    "robustness": ("metrics_by_seed", "scores.robustness", "Paper metrics"),
    "mapping": ("mapping", "heatmaps.mapping", "Mapping"),
    "mapping_means": ("mapping", "scores.mapping_means", "Mapping"),
    "classification": ("classification", "classifiers.scores", "Classification"),
    "classification_by_type": ("classification_by_type", "classifiers.by_type", "Classification"),
    "training": ("training", "curves.training", "Training"),
    "runtime": ("runtime", "scores.runtime", "Training"),
}


SOURCE_KEYS = ("samples", "labels", "data_dir", "cache", "orthologues", "min_genes")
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


def embedded(study: Study) -> list[str]:
    """The methods, then the embeddings that the user brought."""
    return [*study["methods"], *study["embeddings"]]


def on_scoreboard(study: Study) -> list[str]:
    return study["scoreboard"]["methods"]


def seeds(study: Study, method: str) -> list[int]:
    return study["seeds"][:1] if method in study["single_seed"] else study["seeds"]


def mapped(study: Study) -> dict[str, str]:
    """The methods of the leave-one-out table, each with the route that labels take."""
    routes = {
        name: "direct" if catalogue.method(name).maps_queries else "ingest"
        for name in study["mapping"]["methods"]
    }
    if "sida_plus" in routes and study["mapping"]["corrected"]:
        routes["sida_plus_corrected"] = "corrected"
    return {"single_batch": "ingest", **routes} if routes else {}


def represented(study: Study) -> list[str]:
    """The classifiers whose hidden layer can be drawn."""
    return [name for name in study["classification"]["methods"] if classifier(name).representation]


def with_key_genes(study: Study) -> list[str]:
    stage = study["classification"]
    return [name for name in stage["methods"] if stage["key_genes"] and classifier(name).key_genes]


def tables(study: Study) -> list[str]:
    names = ["metrics", "metrics_wide", "metrics_by_seed", "runtime", "training", "ledger"]
    if on_scoreboard(study):
        names += ["scoreboard", "scoreboard_by_seed", "scoreboard_by_type", "overcorrection"]
    if mapped(study):
        names.append("mapping")
    if "sida_plus" in study["methods"]:
        names.append("doubted_labels")
    if study["queries"]:
        names.append("queries")
    if study["classification"]["methods"]:
        names += ["classification", "classification_by_type"]
    if with_key_genes(study):
        names.append("key_genes")
        if study["classification"]["gene_sets"]:
            names.append("enrichment")
    return names


def figures(study: Study) -> list[str]:
    grids = [f"{kind}_by_{colour}" for kind in study["layouts"] for colour in ("type", "batch")]
    grids += [f"query_{name}" for name in study["queries"]]
    if represented(study):
        grids += ["representations_by_type", "representations_by_batch"]
    drawn = [name for name, (table, *_) in TABLE_FIGURES.items() if table in tables(study)]
    return grids + [name for name in drawn if name != "robustness" or len(study["seeds"]) > 1]
