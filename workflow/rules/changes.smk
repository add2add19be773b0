rule changes:
    """What the condition changed. Only the states use the embedding."""
    input:
        cells=CELLS,
        fit=settling_fit,
        layout=states_layout,
        gene_sets=with_gene_sets(gene_sets_download),
    output:
        pseudobulk=f"{RESULTS}pseudobulk.h5ad",
        responses=table_file("responses", "What changed"),
        differential_expression=table_file("differential_expression", "What changed"),
        gene_sets=table_file("gene_sets", "What changed"),
        abundance=table_file("abundance", "What changed"),
        abundance_by_sample=table_file("abundance_by_sample", "What changed"),
        states=table_file("states", "What changed"),
        cell_states=f"{TABLES}/cell_states.tsv",
        responses_figure=figure_files("responses", "What changed"),
        differential_expression_figure=figure_files("differential_expression", "What changed"),
        abundance_figure=figure_files("abundance", "What changed"),
        states_figure=figure_files("states", "What changed"),
    log:
        f"{LOGS}/changes.log",
    conda:
        env()
    resources:
        mem_mb=memory(3),
        runtime=minutes(30),
    params:
        labels=option("tested_labels"),
        trend=option("trend"),
        seed=first_seed,
        gene_sets=with_gene_sets(gene_sets_file),
        content=with_gene_sets(gene_sets_digest),
        code=code("changes"),
    script:
        "../scripts/changes.py"
