# The config, and the functions through which rules ask what it means.
import os
from pathlib import Path

from snakemake.exceptions import WorkflowError

# Snakemake puts the workflow's folder on the path. These modules need nothing beyond Snakemake.
from sida.classification.catalogue import classifier
from sida.io import sheet
from sida.io.download import cached_path
from sida.core.errors import InputError
from sida.methods import catalogue
from sida.pipeline import contents
from sida.pipeline.config import studies
from sida.pipeline.digest import digest, file_digest

WORKFLOW = Path(str(workflow.current_basedir)).parent
WORK = "results/{collection}/work"
TABLES = "results/{collection}/tables"
FIGURES = "results/{collection}/figures"
LOGS = "results/{collection}/logs"
CELLS = f"{WORK}/cells.h5ad"
REDUCTIONS = f"{WORK}/reductions.npz"
REFERENCE = "results/{collection}/reference.sida"
QUERY = "results/{collection}/queries/{query}.h5ad"
CLASSIFY = f"{WORK}/classification"
SPLIT = f"{CLASSIFY}/splits/{{split}}.npz"
OUTCOMES = f"{CLASSIFY}/outcomes/{{classifier}}.{{split}}.npz"

# A config given with --configfile replaces the default one, so the demo does not come along.
if "collections" not in config:

    configfile: "config/config.yaml"


try:
    STUDIES = studies(config, " and ".join(map(os.path.relpath, workflow.configfiles)) or "config")
    DATASETS = {name: sheet.parse_samples(study["samples"])[0] for name, study in STUDIES.items()}
except InputError as error:
    raise WorkflowError(str(error)) from None


wildcard_constraints:
    collection="|".join(STUDIES),
    method=r"[\w-]+",
    classifier=r"\w+",
    split=r"full|mi_[\d.e+-]+",
    query=r"[\w-]+",
    regime="given|hidden|subtype|noisy",
    kind="tsne|umap",
    seed=r"\d+",


def study(wildcards):
    return STUDIES[wildcards.collection]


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
    """The registry entry of the job's method or classifier."""
    name = wildcards.get("classifier")
    return classifier(name) if name else catalogue.method(wildcards.method)


def env(name="core"):
    return str(WORKFLOW.parent / "envs" / f"{name}.yaml")


def code(script, *modules):
    return digest(WORKFLOW / "scripts" / f"{script}.py", *modules)


def method_code(script):
    return lambda wildcards: (code(script, method(wildcards).module), method(wildcards).labels)


def downloads(wildcards):
    return [
        (file.address, file.checksum) for file in sheet.remote_files(DATASETS[wildcards.collection])
    ]


def sources(wildcards):
    return contents.sources(study(wildcards))


def query_digest(wildcards):
    """Of the job's query, or of them all."""
    queries = study(wildcards)["queries"]
    names = [wildcards.query] if "query" in wildcards.keys() else queries
    return file_digest(queries[name]["path"] for name in names)


def source_files(wildcards):
    named = [study(wildcards)[key] for key in ("samples", "labels", "orthologues")]
    data = sheet.local_files(DATASETS[wildcards.collection], study(wildcards)["data_dir"])
    return [*map(Path, filter(None, named)), *data]


def source_digest(wildcards):
    return file_digest(source_files(wildcards))


def downloaded(wildcards):
    return f"{WORK}/downloads.json".format(**wildcards) if downloads(wildcards) else []


def embedding(wildcards, name, regime="given", seed=None):
    """A method that sees no labels is run once a seed, whatever happens to the labels."""
    work = WORK.format(**wildcards)
    if name in study(wildcards)["embeddings"]:
        return f"{work}/brought/{name}.npz"
    regime = "given" if catalogue.method(name).labels == "none" else regime
    return (
        f"{work}/embeddings/{name}/{regime}.{first_seed(wildcards) if seed is None else seed}.npz"
    )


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
    names = contents.embedded(study(wildcards))
    return expand(
        f"{WORK}/layouts/{{method}}.{{kind}}.npz",
        collection=wildcards.collection,
        kind=kinds,
        method=names,
    )


def figure_files(name, category, caption=None):
    caption = f"../report/{caption or name}.rst"
    labels = {"figure": name.replace("_", " ")}
    shown = report(
        f"{FIGURES}/{name}.png",
        caption,
        category="{collection}",
        subcategory=category,
        labels=labels,
    )
    return [shown, f"{FIGURES}/{name}.pdf"]


def table_file(name, category):
    labels = {"figure": f"{name}.tsv"}
    return report(
        f"{TABLES}/{name}.tsv", category="{collection}", subcategory=category, labels=labels
    )


def reference_files():
    return [
        f"results/{name}/reference.sida"
        for name, options in STUDIES.items()
        if "sida_plus" in options["methods"]
    ]


def mapping_parts(wildcards):
    routes = contents.mapped(study(wildcards)).items()
    return [
        f"results/{wildcards.collection}/work/mapping/{route}/{name}.tsv" for name, route in routes
    ]


def aligned_file(wildcards):
    aligner = classifier(wildcards.classifier).aligner
    return f"{CLASSIFY}/aligned/{aligner}.{{split}}.npz".format(**wildcards) if aligner else []


def each_split(pattern):
    def files(wildcards):
        stage = study(wildcards)["classification"]
        paths = expand(
            pattern, split=stage["information"], classifier=stage["methods"], **wildcards
        )
        return list(dict.fromkeys(paths))

    return files


def most_confounded(wildcards, pattern):
    bits = study(wildcards)["classification"]["information"]
    split = max(bits, key=lambda name: bits[name] or 0)
    return expand(
        pattern, split=split, classifier=contents.represented(study(wildcards)), **wildcards
    )


def rankings(wildcards):
    names = contents.with_key_genes(study(wildcards))
    return expand(f"{CLASSIFY}/rankings/{{name}}.tsv", name=names, **wildcards)


def gene_sets_file(wildcards):
    address = study(wildcards)["classification"]["gene_sets"]
    return (
        str(cached_path(address, study(wildcards)["cache"]))
        if sheet.URL.match(address)
        else address
    )


def gene_sets_download(wildcards):
    remote = sheet.URL.match(study(wildcards)["classification"]["gene_sets"])
    return f"{CLASSIFY}/gene_sets.json".format(**wildcards) if remote else []


def gene_sets_digest(wildcards):
    return "" if gene_sets_download(wildcards) else file_digest([gene_sets_file(wildcards)])


def across_collections(table):
    having = [name for name, options in STUDIES.items() if table in contents.tables(options)]
    return expand(f"{TABLES}/{table}.tsv", collection=having)


def env_specs(wildcards):
    names = {catalogue.method(name).env for name in study(wildcards)["methods"]}
    return {name: Path(env(name)).read_text() for name in sorted(names)}


def report_texts(wildcards):
    """The page's template and the captions, by file name."""
    return {
        path.name: path.read_text(encoding="utf-8")
        for path in sorted((WORKFLOW / "report").iterdir())
    }
