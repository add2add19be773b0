rule split:
    input:
        cells=CELLS,
    output:
        SPLIT,
    log:
        f"{LOGS}/split/{{split}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        test=option("classification", "test"),
        validation=option("classification", "validation"),
        bits=option("classification", "information", "{split}"),
        code=code("split"),
    script:
        "../scripts/split.py"


rule align:
    """An unsupervised method's embedding of the training and test cells, for a network to learn from."""
    input:
        cells=CELLS,
        split=SPLIT,
    output:
        f"{CLASSIFY}/aligned/{{method}}.{{split}}.npz",
    log:
        f"{LOGS}/align/{{method}}.{{split}}.log",
    conda:
        lambda wildcards: env(method(wildcards).env)
    threads: 1
    resources:
        mem_mb=method_memory,
        runtime=method_minutes(),
        gpu=method_gpus,
    params:
        settings=option("settings", "{method}"),
        device=option("device"),
        code=method_code("align"),
    script:
        "../scripts/align.py"


rule classify:
    input:
        cells=CELLS,
        split=SPLIT,
        aligned=aligned_file,
    output:
        OUTCOMES,
    log:
        f"{LOGS}/classify/{{classifier}}.{{split}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=method_memory,
        runtime=method_minutes(trainings),
        gpu=method_gpus,
    params:
        settings=option("classification", "settings", "{classifier}"),
        repeats=option("classification", "repeats"),
        device=option("device"),
        code=method_code("classify"),
    script:
        "../scripts/classify.py"


rule classification_tables:
    input:
        cells=CELLS,
        splits=each_split(SPLIT),
        outcomes=each_split(OUTCOMES),
    output:
        scores=table_file("classification", "Classification"),
        by_type=table_file("classification_by_type", "Classification"),
    log:
        f"{LOGS}/classification_tables.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        code=code("classification_tables"),
    script:
        "../scripts/classification_tables.py"


rule representation_figures:
    input:
        cells=CELLS,
        split=lambda wildcards: most_confounded(wildcards, SPLIT)[0],
        outcomes=lambda wildcards: most_confounded(wildcards, OUTCOMES),
    output:
        by_type=figure_files("representations_by_type", "Classification", "representations"),
        by_batch=figure_files("representations_by_batch", "Classification", "representations"),
    log:
        f"{LOGS}/figures/representations.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(1),
        runtime=minutes(),
    params:
        classifiers=lambda wildcards: contents.represented(study(wildcards)),
        code=code("representation_figures"),
    script:
        "../scripts/representation_figures.py"


rule rank_genes:
    input:
        cells=CELLS,
    output:
        f"{CLASSIFY}/rankings/{{classifier}}.tsv",
    log:
        f"{LOGS}/rank_genes/{{classifier}}.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=method_memory,
        runtime=method_minutes(),
        gpu=method_gpus,
    params:
        settings=option("classification", "settings", "{classifier}"),
        device=option("device"),
        code=method_code("rank_genes"),
    script:
        "../scripts/rank_genes.py"


rule key_genes:
    input:
        rankings,
    output:
        table_file("key_genes", "Classification"),
    log:
        f"{LOGS}/key_genes.log",
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        code=code("key_genes"),
    script:
        "../scripts/key_genes.py"


rule download_gene_sets:
    output:
        temp(f"{CLASSIFY}/gene_sets.json"),
    log:
        f"{LOGS}/download_gene_sets.log",
    localrule: True
    conda:
        env()
    threads: 1
    resources:
        mem_mb=memory(0),
        runtime=minutes(10),
    params:
        url=option("classification", "gene_sets"),
        checksum=lambda wildcards: study(wildcards)["classification"].get("gene_sets_checksum"),
        cache=option("cache"),
        code=code("download_gene_sets"),
    script:
        "../scripts/download_gene_sets.py"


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
    threads: 1
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        file=gene_sets_file,
        content=gene_sets_digest,
        code=code("enrichment"),
    script:
        "../scripts/enrichment.py"
