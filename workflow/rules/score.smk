rule metrics:
    input:
        cells=CELLS,
        embedding=own_embedding,
    output:
        f"{WORK}/metrics/{{method}}.{{seed}}.tsv",
    log:
        f"{LOGS}/metrics/{{method}}.{{seed}}.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        max_cells=option("max_cells"),
        code=code("metrics"),
    script:
        "../scripts/metrics.py"


rule metrics_table:
    input:
        each_run(f"{WORK}/metrics/{{method}}.{{seed}}.tsv", contents.embedded),
    output:
        metrics=table_file("metrics", "Paper metrics"),
        wide=table_file("metrics_wide", "Paper metrics"),
        by_seed=f"{TABLES}/metrics_by_seed.tsv",
        figure=figure_files("metrics", "Paper metrics"),
        seeds_figure=figure_files("robustness", "Paper metrics"),
    log:
        f"{LOGS}/metrics_table.log",
    conda:
        env()
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        code=code("publish/metrics_table"),
    script:
        "../scripts/publish/metrics_table.py"


rule scoreboard:
    """All seeds of a method share a job, and with it what is computed from the cells alone."""
    input:
        unpack(scoreboard_inputs),
        cells=UNEDITED,
        reductions=REDUCTIONS,
    output:
        f"{WORK}/scoreboard/{{method}}.npz",
    log:
        f"{LOGS}/scoreboard/{{method}}.log",
    conda:
        env()
    resources:
        mem_mb=memory(2),
        runtime=minutes(),
    params:
        max_cells=option("max_cells"),
        seeds=lambda wildcards: contents.seeds(study(wildcards), wildcards.method),
        sample=lambda wildcards: contents.scoreboard_cells(study(wildcards)),
        rows=scored_rows,
        code=code("scoreboard"),
    script:
        "../scripts/scoreboard.py"


rule scoreboard_table:
    input:
        each(f"{WORK}/scoreboard/{{method}}.npz", contents.on_scoreboard),
    output:
        scoreboard=table_file("scoreboard", "Scoreboard"),
        by_seed=f"{TABLES}/scoreboard_by_seed.tsv",
        by_type=table_file("scoreboard_by_type", "Scoreboard"),
        overcorrection=table_file("overcorrection", "Scoreboard"),
        verdict=table_file("verdict", "Scoreboard"),
        figure=figure_files("scoreboard", "Scoreboard"),
        by_type_figure=figure_files("scoreboard_by_type", "Scoreboard"),
    log:
        f"{LOGS}/scoreboard_table.log",
    conda:
        env()
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        code=code("publish/scoreboard_table"),
    script:
        "../scripts/publish/scoreboard_table.py"


rule scib:
    input:
        each(f"{WORK}/scoreboard/{{method}}.npz", contents.on_scoreboard),
    output:
        table_file("scib", "Scoreboard"),
    log:
        f"{LOGS}/scib.log",
    conda:
        env("scib")
    resources:
        mem_mb=2 * sizing.IDLE_MB,
        runtime=3 * sizing.START_MINUTES,
    params:
        code=code("scib"),
    script:
        "../scripts/scib.py"


rule map_folds:
    """All of a method's mappings share a job."""
    input:
        cells=CELLS,
        fit=folds_fit,
    output:
        f"{WORK}/mapping/{{method}}.tsv",
    log:
        f"{LOGS}/map_folds/{{method}}.log",
    conda:
        env()
    resources:
        mem_mb=memory(7),
        runtime=minutes(4, mappings),
    params:
        route=route,
        saved=lambda wildcards: route(wildcards) in ("direct", "corrected"),
        queries=option("mapping", "queries"),
        sample=option("mapping", "cells"),
        ingest=ingest_options,
        seed=first_seed,
        code=code("map_folds"),
    script:
        "../scripts/map_folds.py"


rule mapping_table:
    input:
        each(f"{WORK}/mapping/{{method}}.tsv", contents.mapped),
    output:
        table=table_file("mapping", "Mapping"),
        pairs_figure=figure_files("mapping", "Mapping"),
        means_figure=figure_files("mapping_means", "Mapping"),
    log:
        f"{LOGS}/mapping_table.log",
    conda:
        env()
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        code=code("publish/mapping_table"),
    script:
        "../scripts/publish/mapping_table.py"
