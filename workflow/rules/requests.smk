# What a job asks a cluster for, from the size of its data and the amount of work in the config.
from sida.pipeline import sizing

READING_COPIES, READING_MINUTES = 8, 10  # for files that may be compressed text


def data_mb(wildcards):
    path = Path(CELLS.format(**wildcards))
    return path.stat().st_size / 1e6 if path.exists() else 0


def source_mb(wildcards):
    cached = [cached_path(url, study(wildcards)["cache"]) for url, _ in downloads(wildcards)]
    files = (file for path in source_files(wildcards) + cached for file in (path, *path.rglob("*")))
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


def once(wildcards):
    return 1


def mappings(wildcards):
    stage = study(wildcards)["mapping"]
    return sizing.batch_count(stage["queries"]) * sizing.batch_count(stage["targets"])


def trainings(wildcards):
    return sizing.trainings(plan(wildcards)["holdouts"])


def memory(copies, size=data_mb):
    """For a job that holds this many copies of its data."""
    return lambda wildcards, attempt: sizing.memory_mb(copies, size(wildcards), attempt)


def minutes(per_gb=1, runs=once, size=data_mb):
    """For a job whose every run takes this long on each GB of its data."""
    return lambda wildcards, attempt: sizing.minutes(
        per_gb * runs(wildcards), size(wildcards), attempt
    )


def method_memory(wildcards, attempt):
    return memory(method(wildcards).memory)(wildcards, attempt)


def method_minutes(wildcards, attempt):
    return minutes(method(wildcards).cost, trainings)(wildcards, attempt)


def method_threads(wildcards):
    return study(wildcards)["threads"].get(wildcards.method, method(wildcards).threads)


def method_gpus(wildcards):
    return int(method(wildcards).gpu and study(wildcards)["device"] == "cuda")
