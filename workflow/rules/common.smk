# The config, and the functions through which rules ask what it means.
import os
from pathlib import Path

from snakemake.exceptions import WorkflowError

# These modules need nothing beyond Snakemake.
from sida.io import sheet
from sida.io.download import cached_path
from sida.core.errors import InputError
from sida.methods import catalogue
from sida.pipeline import contents
from sida.pipeline.config import load, studies
from sida.pipeline.digest import AS_WRITTEN, LABELS, digest, file_digest, has_edits, rows_by_hand

# A config given with --configfile replaces the default one, so the demo does not come along.
if "collections" not in config:

    configfile: "config/config.yaml"


try:
    for path in workflow.configfiles:
        load(path)  # Snakemake lets a repeated key pass
    STUDIES = studies(config, " and ".join(map(os.path.relpath, workflow.configfiles)) or "config")
    DATASETS = {name: sheet.parse_samples(study["samples"])[0] for name, study in STUDIES.items()}
except InputError as error:
    raise WorkflowError(str(error)) from None
for name, datasets in DATASETS.items():
    STUDIES[name]["conditions"] = any(each.condition or each.condition_column for each in datasets)

FLAT = config.get("flat", False)
CATEGORY = next(iter(STUDIES)) if FLAT else "{collection}"
RESULTS = "" if FLAT else "results/{collection}/"
WORK = f"{RESULTS}work"
TABLES = f"{RESULTS}tables"
FIGURES = f"{RESULTS}figures"
LOGS = f"{RESULTS}logs"
CELLS = f"{WORK}/cells.h5ad"
UNEDITED = f"{WORK}/unedited.h5ad"  # the cells without the label table, so that it reruns less
OWN = f"{WORK}/own.h5ad"
REDUCTIONS = f"{WORK}/reductions.npz"
REFERENCE = f"{RESULTS}reference.sida"
QUERY = f"{RESULTS}queries/{{query}}.h5ad"
FIT = f"{WORK}/fits/{{method}}/{{holdout}}.{{seed}}.npz"
REFERENCE_UMAP = f"{WORK}/layouts/{catalogue.DEFAULT}.umap.npz"
GENE_SETS = f"{WORK}/gene_sets.json"


wildcard_constraints:
    collection="|".join(STUDIES),
    method=r"[\w-]+",
    holdout=r"given|scoreboard|folds|labelled|(pooled_)?(full|mi_[\d.e+-]+)",
    query=r"[\w-]+",
    kind="tsne|umap",
    seed=r"\d+",


def collection(wildcards):
    return next(iter(STUDIES)) if FLAT else wildcards.collection


def study(wildcards):
    return STUDIES[collection(wildcards)]


def option(*keys):
    """One value of the collection's config. A rule takes only those it uses, to rerun no oftener."""

    def value(wildcards):
        found = study(wildcards)
        for key in keys:
            found = found[key.format(**wildcards)]
        return found

    return value


def first_seed(wildcards):
    return study(wildcards)["seeds"][0]


def method(wildcards):
    return catalogue.registry()[wildcards.method]


def plan(wildcards):
    return contents.plan(study(wildcards), wildcards.method, wildcards.holdout, int(wildcards.seed))


def env(name="core"):
    return str(ENVS / f"{name}.yaml")


def code(script, *modules):
    return digest(WORKFLOW / "scripts" / f"{script}.py", *modules)


def downloads(wildcards):
    return [
        (file.address, file.checksum)
        for file in sheet.remote_files(DATASETS[collection(wildcards)])
    ]


def sources(wildcards):
    return contents.sources(study(wildcards))


def query_digest(wildcards):
    """Of the job's query, or of them all."""
    queries = study(wildcards)["queries"]
    names = [wildcards.query] if "query" in wildcards.keys() else queries
    return file_digest(contents.query_files(queries[name] for name in names))


def source_files(wildcards, tables=("samples", "labels", "orthologues")):
    named = [study(wildcards)[key] for key in tables]
    data = sheet.local_files(DATASETS[collection(wildcards)], study(wildcards)["data_dir"])
    return [*map(Path, filter(None, named)), *data]


def source_digest(wildcards):
    return file_digest(source_files(wildcards))


def scored_rows(wildcards):
    """Corrections were made by looking at a fit, so they reach no score."""
    return rows_by_hand(study(wildcards)["labels"])


def fit_cells(wildcards):
    blind = wildcards.holdout == "given" and not method(wildcards).supervised
    return UNEDITED if blind or wildcards.holdout == "scoreboard" else CELLS


def downloaded(wildcards):
    return f"{WORK}/downloads.json".format(**wildcards) if downloads(wildcards) else []


def fits(wildcards, methods, holdout, seed=0):
    return expand(FIT, collection=collection(wildcards), method=methods, holdout=holdout, seed=seed)


def embedding(wildcards, name, seed=None):
    if name in study(wildcards)["embeddings"]:
        return f"{WORK}/brought/{name}.npz".format(**wildcards)
    return fits(wildcards, name, "given", first_seed(wildcards) if seed is None else seed)[0]


def own_embedding(wildcards):
    return embedding(wildcards, wildcards.method, wildcards.seed)


def reference_fit(wildcards):
    return embedding(wildcards, catalogue.DEFAULT)


def settling_fit(wildcards):
    return reference_fit(wildcards) if contents.has_reference(study(wildcards)) else []


def every_fit(wildcards):
    return [path for job in contents.fits(study(wildcards)) for path in fits(wildcards, *job)]


def scoreboard_inputs(wildcards):
    """For each seed. What sees no labels is fitted once, whatever happens to the labels."""
    options, name = study(wildcards), wildcards.method
    seeds, own = contents.seeds(options, name), contents.refitted(options, name)
    return {
        "given": [
            embedding(wildcards, name, s)
            for s in seeds
            if not (own and options["scoreboard"]["cells"])
        ],
        "spoiled": fits(wildcards, name, "scoreboard", seeds) if own else [],
    }


def each(pattern, names):
    return lambda wildcards: expand(pattern, method=names(study(wildcards)), **wildcards)


def each_run(pattern, names):
    """A file for every seed of each of the methods that `names` picks from the config."""
    return lambda wildcards: [
        pattern.format(**wildcards, method=name, seed=seed)
        for name in names(study(wildcards))
        for seed in contents.seeds(study(wildcards), name)
    ]


def first_embeddings(wildcards):
    return [embedding(wildcards, name) for name in contents.embedded(study(wildcards))]


def layout_files(wildcards, kinds):
    names = study(wildcards)["draw"]
    return expand(
        f"{WORK}/layouts/{{method}}.{{kind}}.npz",
        collection=collection(wildcards),
        kind=kinds,
        method=names,
    )


def figure_files(name, category, caption=None):
    caption = f"../report/{caption or name}.rst"
    labels = {"figure": name.replace("_", " ")}
    shown = report(
        f"{FIGURES}/{name}.png",
        caption,
        category=CATEGORY,
        subcategory=category,
        labels=labels,
    )
    return [shown, f"{FIGURES}/{name}.pdf"]


def table_file(name, category):
    labels = {"figure": f"{name}.tsv"}
    return report(f"{TABLES}/{name}.tsv", category=CATEGORY, subcategory=category, labels=labels)


def reference_files():
    return [
        REFERENCE.format(collection=name)
        for name, options in STUDIES.items()
        if contents.has_reference(options)
    ]


def route(wildcards):
    return contents.mapped(study(wildcards))[wildcards.method][0]


def folds_fit(wildcards):
    fitted = contents.mapped(study(wildcards))[wildcards.method][1]
    return fits(wildcards, fitted, "folds", first_seed(wildcards))[0] if fitted else []


def ingest_options(wildcards):
    keys = () if route(wildcards) == "direct" else ("targets", "centring")
    return {key: study(wildcards)["mapping"][key] for key in keys}


def query_options(wildcards):
    options = study(wildcards)["queries"][wildcards.query]
    return {"batch_key" if k == "batch" else k: v for k, v in options.items() if k != "label"}


def aligned_file(wildcards):
    aligner = method(wildcards).aligner
    return fits(wildcards, aligner, contents.POOLED + wildcards.holdout)[0] if aligner else []


def splits(wildcards):
    names = study(wildcards)["classification"]["information"]
    return [contents.split(study(wildcards), name) for name in names]


def classifier_fits(wildcards):
    names = study(wildcards)["classification"]["methods"]
    return [path for split in splits(wildcards) for path in fits(wildcards, names, split["name"])]


def most_confounded(wildcards):
    return max(splits(wildcards), key=lambda split: split["bits"] or 0)


def represented_fits(wildcards):
    names = contents.represented(study(wildcards))
    return fits(wildcards, names, most_confounded(wildcards)["name"])


def ranked(wildcards):
    return contents.with_key_genes(study(wildcards))


def rankings(wildcards):
    return fits(wildcards, ranked(wildcards), "labelled")


def gene_sets_url(wildcards):
    stage = study(wildcards)["classification"]
    place = sheet.Location.parse(stage["gene_sets"], stage.get("gene_sets_checksum"))
    return [(place.address, place.checksum)]


def gene_sets_file(wildcards):
    address = study(wildcards)["classification"]["gene_sets"]
    return (
        str(cached_path(address, study(wildcards)["cache"]))
        if sheet.URL.match(address)
        else address
    )


def gene_sets_download(wildcards):
    remote = sheet.URL.match(study(wildcards)["classification"]["gene_sets"])
    return GENE_SETS.format(**wildcards) if remote else []


def gene_sets_digest(wildcards):
    return "" if gene_sets_download(wildcards) else file_digest([gene_sets_file(wildcards)])


def states_layout(wildcards):
    """The main layout of the embedding in which states are sought, if that is drawn."""
    drawn = layout_files(wildcards, contents.main_layout(study(wildcards)))
    return [path for path in drawn if Path(path).name.startswith(f"{catalogue.DEFAULT}.")]


def with_gene_sets(function):
    """`function`'s value, if the config names a GMT file."""
    named = option("classification", "gene_sets")
    return lambda wildcards: function(wildcards) if named(wildcards) else []


def across_collections(table):
    having = [name for name, options in STUDIES.items() if table in contents.tables(options)]
    return expand(f"{TABLES}/{table}.tsv", collection=having)


def fits_by_env(wildcards):
    """One fit of each env that the study uses, which records that env's versions."""
    jobs = reversed(contents.fits(study(wildcards)))
    return {catalogue.registry()[job[0]].env: fits(wildcards, *job)[0] for job in jobs}


def env_specs(wildcards):
    return {name: Path(env(name)).read_text() for name in fits_by_env(wildcards)}


def report_texts(wildcards):
    """The page's template and the captions, by file name."""
    return {
        path.name: path.read_text(encoding="utf-8")
        for path in sorted((WORKFLOW / "report").iterdir())
    }
