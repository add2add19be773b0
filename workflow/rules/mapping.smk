rule retrain:
    """One method, trained anew without each query batch in turn."""
    input:
        cells=CELLS,
    output:
        f"{WORK}/folds/{{method}}.npz",
    log:
        f"{LOGS}/retrain/{{method}}.log",
    conda:
        lambda wildcards: env(method(wildcards).env)
    threads: lambda wildcards: method(wildcards).threads
    resources:
        mem_mb=method_memory,
        runtime=method_minutes(folds),
        gpu=method_gpus,
    params:
        settings=option("settings", "{method}"),
        device=option("device"),
        queries=option("mapping", "queries"),
        seed=first_seed,
        code=method_code("retrain"),
    script:
        "../scripts/retrain.py"


rule map_by_ingest:
    """All of a method's mappings share a job, since each process must first compile `ingest`."""
    input:
        cells=CELLS,
        folds=branch(
            lambda wildcards: wildcards.method != "single_batch", f"{WORK}/folds/{{method}}.npz"
        ),
    output:
        f"{WORK}/mapping/ingest/{{method}}.tsv",
    log:
        f"{LOGS}/map_by_ingest/{{method}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(7),
        runtime=minutes(4, mappings),
    params:
        queries=option("mapping", "queries"),
        targets=option("mapping", "targets"),
        centring=option("mapping", "centring"),
        seed=first_seed,
        code=code("map_by_ingest"),
    script:
        "../scripts/map_by_ingest.py"


rule map_directly:
    """The model that is trained without the query labels it, with no detour through genes."""
    input:
        cells=CELLS,
    output:
        f"{WORK}/mapping/direct/{{method}}.tsv",
    log:
        f"{LOGS}/map_directly/{{method}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=method_memory,
        runtime=method_minutes(folds),
    params:
        settings=option("settings", "{method}"),
        queries=option("mapping", "queries"),
        seed=first_seed,
        code=method_code("map_directly"),
    script:
        "../scripts/map_directly.py"


rule map_corrected:
    """The model's corrected expression stands in for the back-projection."""
    input:
        cells=CELLS,
    output:
        f"{WORK}/mapping/corrected/{{method}}_corrected.tsv",
    log:
        f"{LOGS}/map_corrected/{{method}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(7),
        runtime=minutes(4, mappings),
    params:
        settings=option("settings", "{method}"),
        queries=option("mapping", "queries"),
        targets=option("mapping", "targets"),
        centring=option("mapping", "centring"),
        seed=first_seed,
        code=method_code("map_corrected"),
    script:
        "../scripts/map_corrected.py"


rule mapping_table:
    input:
        mapping_parts,
    output:
        table_file("mapping", "Mapping"),
    log:
        f"{LOGS}/mapping_table.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        code=code("join_tables"),
    script:
        "../scripts/join_tables.py"
