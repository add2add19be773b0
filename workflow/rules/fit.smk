rule fit:
    """One method on every holdout of one kind. Later rules load the result, and fit nothing."""
    input:
        cells=fit_cells,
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
        rows=lambda wildcards: scored_rows(wildcards) * (wildcards.holdout == "scoreboard"),
        code=lambda wildcards: code("fit", method(wildcards).module_path),
    script:
        "../scripts/fit.py"


if any(options["device"] == "cuda" for options in STUDIES.values()):

    # A rule of their own, so that a site's GPU settings reach no other method.
    use rule fit as fit_on_gpu with:
        wildcard_constraints:
            method="|".join(name for name, entry in catalogue.registry().items() if entry.gpu),

    ruleorder: fit_on_gpu > fit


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
        mem_mb=reading_memory,
        runtime=minutes(READING_MINUTES, size=source_mb),
    params:
        sources=sources,
        key=option("embeddings", "{method}", "key"),
        code=code("bring"),
    script:
        "../scripts/bring.py"


rule training_tables:
    input:
        every=every_fit,
        first=lambda wildcards: [embedding(wildcards, name) for name in study(wildcards)["methods"]],
    output:
        runtime=table_file("runtime", "Training"),
        warnings=table_file("warnings", "Training"),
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


rule label_tables:
    """What was made of the labels, as a table to edit too, and what has changed since this rule last ran."""
    input:
        cells=CELLS,
        fit=reference_fit,
    output:
        labels=table_file("labels", "Data"),
        as_written=f"{RESULTS}{AS_WRITTEN}",
        doubted=table_file("doubted_labels", "Data"),
        label_types=table_file("label_types", "Data"),
        tree=table_file("tree", "Data"),
        related_types=table_file("related_types", "Data"),
        populations=table_file("atlas_populations", "Data"),
        changes=table_file("since_last_run", "Data"),
    log:
        f"{LOGS}/label_tables.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        labels=option("labels"),
        code=code("publish/label_tables"),
    script:
        "../scripts/publish/label_tables.py"
