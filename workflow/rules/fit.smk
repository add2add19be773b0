rule fit:
    """One method on every holdout of one kind. Later rules load the result, and fit nothing."""
    input:
        cells=CELLS,
        reductions=REDUCTIONS,
        aligned=aligned_file,
    output:
        FIT,
    log:
        f"{LOGS}/fit/{{method}}.{{holdout}}.{{seed}}.log",
    benchmark:
        f"{LOGS}/fit/{{method}}.{{holdout}}.{{seed}}.tsv"
    conda:
        lambda wildcards: env(method(wildcards).env)
    threads: method_threads
    resources:
        mem_mb=method_memory,
        runtime=method_minutes,
        gpu=method_gpus,
    params:
        plan=plan,
        code=lambda wildcards: code("fit", method(wildcards).module_path),
    script:
        "../scripts/fit.py"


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
        lambda wildcards: [embedding(wildcards, name) for name in study(wildcards)["methods"]],
    output:
        runtime=table_file("runtime", "Training"),
        training=f"{TABLES}/training.tsv",
        runtime_figure=figure_files("runtime", "Training"),
        training_figure=figure_files("training", "Training"),
    log:
        f"{LOGS}/training_tables.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        methods=option("methods"),
        code=code("publish/training_tables"),
    script:
        "../scripts/publish/training_tables.py"


rule doubted_labels:
    input:
        cells=CELLS,
        embedding=reference_fit,
    output:
        table_file("doubted_labels", "Data"),
    log:
        f"{LOGS}/doubted_labels.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        code=code("publish/doubted_labels"),
    script:
        "../scripts/publish/doubted_labels.py"
