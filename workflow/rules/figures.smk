rule layout:
    input:
        embedding=lambda wildcards: embedding(wildcards, wildcards.method),
    output:
        f"{WORK}/layouts/{{method}}.{{kind}}.npz",
    log:
        f"{LOGS}/layout/{{method}}.{{kind}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(2),
        runtime=minutes(10),
    params:
        seed=first_seed,
        code=code("layout"),
    script:
        "../scripts/layout.py"


rule layout_figures:
    input:
        cells=CELLS,
        layouts=lambda wildcards: layout_files(wildcards, wildcards.kind),
    output:
        by_type=figure_files("{kind}_by_type", "Embeddings", "by_type"),
        by_batch=figure_files("{kind}_by_batch", "Embeddings", "by_batch"),
    log:
        f"{LOGS}/figures/{{kind}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        methods=lambda wildcards: contents.embedded(study(wildcards)),
        code=code("layout_figures"),
    script:
        "../scripts/layout_figures.py"


for figure, (table, function, section) in contents.TABLE_FIGURES.items():

    rule:
        name:
            f"{figure}_figure"
        input:
            f"{TABLES}/{table}.tsv",
        output:
            figure_files(figure, section),
        log:
            f"{LOGS}/figures/{figure}.log",
        conda:
            env()
        threads: 1
        resources:
            mem_mb=memory(0),
            runtime=minutes(),
        params:
            function=f"sida.report.figures.{function}",
            code=code("table_figure", f"sida.report.figures.{function.partition('.')[0]}"),
        script:
            "../scripts/table_figure.py"
