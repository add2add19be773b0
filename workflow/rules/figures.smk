rule layout:
    input:
        embedding=lambda wildcards: embedding(wildcards, wildcards.method),
    output:
        f"{WORK}/layouts/{{method}}.{{kind}}.npz",
    log:
        f"{LOGS}/layout/{{method}}.{{kind}}.log",
    conda:
        env()
    resources:
        mem_mb=memory(2),
        runtime=minutes(10),
    params:
        seed=first_seed,
        max_cells=option("max_cells"),
        code=code("layout"),
    script:
        "../scripts/layout.py"


rule layout_figures:
    input:
        cells=CELLS,
        fit=settling_fit,
        layouts=lambda wildcards: layout_files(wildcards, wildcards.kind),
    output:
        by_type=figure_files("{kind}_by_type", "Embeddings", "by_type"),
        by_batch=figure_files("{kind}_by_batch", "Embeddings", "by_batch"),
        by_study=figure_files("{kind}_by_study", "Embeddings", "by_study"),
    log:
        f"{LOGS}/figures/{{kind}}.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        methods=option("draw"),
        code=code("publish/layout_figures"),
    script:
        "../scripts/publish/layout_figures.py"


use rule layout_figures as condition_figures with:
    output:
        by_condition=figure_files("{kind}_by_condition", "Embeddings", "by_condition"),
    log:
        f"{LOGS}/figures/{{kind}}_by_condition.log",


rule overview:
    input:
        cells=CELLS,
        fit=settling_fit,
        embeddings=first_embeddings,
    output:
        labels=table_file("study_labels", "Data"),
        mixing=table_file("mixing", "Data"),
        markers=table_file("markers", "Data"),
        composition=table_file("composition", "Data"),
        tree_figure=figure_files("tree", "Data"),
        labels_figure=figure_files("label_types", "Data"),
        markers_figure=figure_files("markers", "Data"),
        composition_figure=figure_files("composition", "Data"),
    log:
        f"{LOGS}/overview.log",
    conda:
        env()
    resources:
        mem_mb=memory(2),
        runtime=minutes(),
    params:
        methods=lambda wildcards: contents.embedded(study(wildcards)),
        code=code("publish/overview"),
    script:
        "../scripts/publish/overview.py"
