rule reference:
    input:
        cells=CELLS,
        reductions=REDUCTIONS,
        umap=f"{WORK}/layouts/sida_plus.umap.npz",
    output:
        REFERENCE,
    log:
        f"{LOGS}/reference.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(3),
        runtime=minutes(),
    params:
        settings=option("settings", "sida_plus"),
        seed=first_seed,
        code=code("reference", catalogue.method("sida_plus").module),
    script:
        "../scripts/reference.py"


rule query:
    input:
        reference=REFERENCE,
    output:
        QUERY,
    log:
        f"{LOGS}/query/{{query}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(10),
    params:
        path=option("queries", "{query}", "path"),
        file=query_digest,
        code=code("query"),
    script:
        "../scripts/query.py"


rule query_figure:
    input:
        cells=CELLS,
        umap=f"{WORK}/layouts/sida_plus.umap.npz",
        query=QUERY,
    output:
        figure_files("query_{query}", "Queries", "query"),
    log:
        f"{LOGS}/figures/query_{{query}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        code=code("query_figure"),
    script:
        "../scripts/query_figure.py"


rule queries_table:
    input:
        cells=CELLS,
        queries=lambda wildcards: expand(QUERY, query=study(wildcards)["queries"], **wildcards),
    output:
        table_file("queries", "Queries"),
    log:
        f"{LOGS}/queries_table.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        columns=lambda wildcards: [
            query.get("label") for query in study(wildcards)["queries"].values()
        ],
        labels=option("labels"),
        code=code("queries_table"),
    script:
        "../scripts/queries_table.py"
