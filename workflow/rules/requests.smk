# What a job asks a cluster for, from the size of its data and the amount of work in the config.
from sida.pipeline import sizing

READING_COPIES, READING_MINUTES = 8, 10  # for files that may be compressed text


def data_mb(wildcards):
    paths = (Path(name.format(**wildcards)) for name in (CELLS, UNEDITED))
    return next((path.stat().st_size / 1e6 for path in paths if path.exists()), 0)


def source_sizes(wildcards):
    cached = [cached_path(url, study(wildcards)["cache"]) for url, _ in downloads(wildcards)]
    return {
        path: sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file()) / 1e6
        for path in source_files(wildcards) + cached
    }


def source_mb(wildcards):
    return sum(source_sizes(wildcards).values())


def reading_memory(wildcards, attempt):
    """Other formats than AnnData's are read whole, one data set at a time."""
    sizes = source_sizes(wildcards)
    whole = [size for path, size in sizes.items() if path.suffix not in (".h5ad", ".zarr")]
    return sizing.memory_mb(READING_COPIES, sum(sizes.values()), attempt, max(whole, default=0))


def once(wildcards):
    return 1


def mappings(wildcards):
    stage = study(wildcards)["mapping"]
    return sizing.batch_count(stage["queries"]) * sizing.batch_count(stage["targets"])


def trainings(wildcards):
    return sizing.trainings(plan(wildcards)["holdouts"])


def memory(copies):
    """For a job that holds this many copies of its data, or of the part that it reads at once."""
    return lambda wildcards, attempt: sizing.memory_mb(copies, data_mb(wildcards), attempt)


def minutes(per_gb=1, runs=once, size=data_mb):
    """For a job whose every run takes this long on each GB of its data."""
    return lambda wildcards, attempt: sizing.minutes(
        per_gb * runs(wildcards), size(wildcards), attempt
    )


def method_memory(wildcards, attempt):
    entry, size = method(wildcards), data_mb(wildcards)
    return sizing.memory_mb(entry.memory, size, attempt, 0 if entry.by_blocks else size)


def method_minutes(wildcards, attempt):
    return minutes(method(wildcards).cost, trainings)(wildcards, attempt)


def method_threads(wildcards):
    return study(wildcards)["threads"].get(wildcards.method, method(wildcards).threads)


def method_gpus(wildcards):
    return int(method(wildcards).gpu and study(wildcards)["device"] == "cuda")
