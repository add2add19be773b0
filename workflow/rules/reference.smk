rule reference:
    input:
        cells=CELLS,
        fit=reference_fit,
        umap=REFERENCE_UMAP,
    output:
        REFERENCE,
    log:
        f"{LOGS}/reference.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        seed=first_seed,
        code=code("reference"),
    script:
        "../scripts/reference.py"


rule query:
    input:
        cells=CELLS,
        fit=reference_fit,
        reference=REFERENCE,
        umap=REFERENCE_UMAP,
    output:
        cells=QUERY,
        figure=figure_files("query_{query}", "Queries", "query"),
    log:
        f"{LOGS}/query/{{query}}.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(10),
    params:
        options=query_options,
        file=query_digest,
        code=code("query"),
    script:
        "../scripts/query.py"


rule queries_table:
    input:
        cells=CELLS,
        queries=lambda wildcards: expand(QUERY, query=study(wildcards)["queries"], **wildcards),
    output:
        queries=table_file("queries", "Queries"),
        populations=table_file("populations", "Queries"),
        query_labels=table_file("query_labels", "Queries"),
    log:
        f"{LOGS}/queries_table.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        columns=lambda wildcards: [
            query.get("label") for query in study(wildcards)["queries"].values()
        ],
        labels=option("labels"),
        code=code("publish/queries_table"),
    script:
        "../scripts/publish/queries_table.py"
