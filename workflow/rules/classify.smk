rule classification_tables:
    input:
        cells=CELLS,
        fits=classifier_fits,
    output:
        scores=table_file("classification", "Classification"),
        by_type=table_file("classification_by_type", "Classification"),
        scores_figure=figure_files("classification", "Classification"),
        by_type_figure=figure_files("classification_by_type", "Classification"),
    log:
        f"{LOGS}/classification_tables.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        classifiers=option("classification", "methods"),
        splits=splits,
        code=code("publish/classification_tables"),
    script:
        "../scripts/publish/classification_tables.py"


rule representation_figures:
    input:
        cells=CELLS,
        fits=represented_fits,
    output:
        by_type=figure_files("representations_by_type", "Classification", "representations"),
        by_batch=figure_files("representations_by_batch", "Classification", "representations"),
    log:
        f"{LOGS}/figures/representations.log",
    conda:
        env()
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        classifiers=lambda wildcards: contents.represented(study(wildcards)),
        split=most_confounded,
        code=code("publish/representation_figures"),
    script:
        "../scripts/publish/representation_figures.py"


rule key_genes:
    input:
        rankings,
    output:
        table_file("key_genes", "Classification"),
    log:
        f"{LOGS}/key_genes.log",
    conda:
        env()
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        methods=ranked,
        code=code("publish/key_genes"),
    script:
        "../scripts/publish/key_genes.py"


use rule download as download_gene_sets with:
    output:
        temp(GENE_SETS),
    log:
        f"{LOGS}/download_gene_sets.log",
    params:
        urls=gene_sets_url,
        cache=option("cache"),
        code=code("download"),


rule enrichment:
    input:
        rankings=rankings,
        gene_sets=gene_sets_download,
    output:
        table_file("enrichment", "Classification"),
    log:
        f"{LOGS}/enrichment.log",
    conda:
        env()
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        methods=ranked,
        file=gene_sets_file,
        content=gene_sets_digest,
        code=code("publish/enrichment"),
    script:
        "../scripts/publish/enrichment.py"
