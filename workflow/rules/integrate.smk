rule integrate:
    """One method and seed, on the labels as given or as a scoreboard test has changed them."""
    input:
        cells=CELLS,
        reductions=REDUCTIONS,
    output:
        f"{WORK}/embeddings/{{method}}/{{regime}}.{{seed}}.npz",
    log:
        f"{LOGS}/integrate/{{method}}.{{regime}}.{{seed}}.log",
    conda:
        lambda wildcards: env(method(wildcards).env)
    threads: lambda wildcards: method(wildcards).threads
    resources:
        mem_mb=method_memory,
        runtime=method_minutes(),
        gpu=method_gpus,
    params:
        settings=option("settings", "{method}"),
        device=option("device"),
        code=method_code("integrate"),
    script:
        "../scripts/integrate.py"


rule bring:
    """An embedding that the user made elsewhere."""
    input:
        CELLS,
    output:
        f"{WORK}/brought/{{method}}.npz",
    log:
        f"{LOGS}/bring/{{method}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(READING_COPIES, source_mb),
        runtime=minutes(READING_MINUTES, size=source_mb),
    params:
        sources=sources,
        key=option("embeddings", "{method}", "key"),
        code=code("bring"),
    script:
        "../scripts/bring.py"


rule training_tables:
    input:
        first=lambda wildcards: [embedding(wildcards, name) for name in study(wildcards)["methods"]],
    output:
        runtime=table_file("runtime", "Training"),
        training=f"{TABLES}/training.tsv",
    log:
        f"{LOGS}/training_tables.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        methods=option("methods"),
        code=code("training_tables"),
    script:
        "../scripts/training_tables.py"


rule doubted_labels:
    input:
        cells=CELLS,
        embedding=lambda wildcards: embedding(wildcards, "sida_plus"),
    output:
        table_file("doubted_labels", "Data"),
    log:
        f"{LOGS}/doubted_labels.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        code=code("doubted_labels"),
    script:
        "../scripts/doubted_labels.py"
