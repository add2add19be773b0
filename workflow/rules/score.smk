rule metrics:
    input:
        cells=CELLS,
        embedding=lambda wildcards: embedding(wildcards, wildcards.method, seed=wildcards.seed),
    output:
        f"{WORK}/metrics/{{method}}.{{seed}}.tsv",
    log:
        f"{LOGS}/metrics/{{method}}.{{seed}}.log",
    conda:
        env()
    threads: 1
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
    log:
        f"{LOGS}/metrics_table.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        code=code("metrics_table"),
    script:
        "../scripts/metrics_table.py"


rule scoreboard:
    input:
        cells=CELLS,
        reductions=REDUCTIONS,
        hidden=lambda wildcards: embedding(wildcards, wildcards.method, "hidden", wildcards.seed),
        subtype=lambda wildcards: embedding(wildcards, wildcards.method, "subtype", wildcards.seed),
        noisy=lambda wildcards: embedding(wildcards, wildcards.method, "noisy", wildcards.seed),
    output:
        totals=f"{WORK}/scoreboard/{{method}}.{{seed}}.totals.tsv",
        by_type=f"{WORK}/scoreboard/{{method}}.{{seed}}.by_type.tsv",
        merged=f"{WORK}/scoreboard/{{method}}.{{seed}}.merged.tsv",
    log:
        f"{LOGS}/scoreboard/{{method}}.{{seed}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(2),
        runtime=minutes(),
    params:
        max_cells=option("max_cells"),
        code=code("scoreboard"),
    script:
        "../scripts/scoreboard.py"


rule scoreboard_table:
    input:
        totals=each_run(f"{WORK}/scoreboard/{{method}}.{{seed}}.totals.tsv", contents.on_scoreboard),
        by_type=each_run(
            f"{WORK}/scoreboard/{{method}}.{{seed}}.by_type.tsv", contents.on_scoreboard
        ),
        merged=each_run(f"{WORK}/scoreboard/{{method}}.{{seed}}.merged.tsv", contents.on_scoreboard),
    output:
        scoreboard=table_file("scoreboard", "Scoreboard"),
        by_seed=f"{TABLES}/scoreboard_by_seed.tsv",
        by_type=table_file("scoreboard_by_type", "Scoreboard"),
        overcorrection=table_file("overcorrection", "Scoreboard"),
    log:
        f"{LOGS}/scoreboard_table.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        code=code("scoreboard_table"),
    script:
        "../scripts/scoreboard_table.py"
