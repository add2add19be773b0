rule atlas:
    input:
        own=OWN,
        embeddings=first_embeddings,
        layouts=lambda wildcards: layout_files(wildcards, study(wildcards)["layouts"]),
    output:
        f"{RESULTS}integrated.h5ad",
    log:
        f"{LOGS}/atlas.log",
    conda:
        env()
    resources:
        mem_mb=memory(2),
        runtime=minutes(),
    params:
        methods=lambda wildcards: contents.embedded(study(wildcards)),
        code=code("publish/atlas"),
    script:
        "../scripts/publish/atlas.py"


rule provenance:
    input:
        checksums=f"{WORK}/checksums.json",
        fits=lambda wildcards: list(fits_by_env(wildcards).values()),
        # These tables change with the queries and the gene sets, whose checksums are taken here.
        later=lambda wildcards: expand(
            f"{TABLES}/{{name}}.tsv",
            name=sorted(
                {"queries", "enrichment", "gene_sets"} & set(contents.tables(study(wildcards)))
            ),
            **wildcards,
        ),
    output:
        f"{RESULTS}provenance.json",
    log:
        f"{LOGS}/provenance.log",
    conda:
        env()
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        study=study,
        envs=env_specs,
        code=code("publish/provenance"),
    script:
        "../scripts/publish/provenance.py"


rule report_page:
    input:
        cells=CELLS,
        check=f"{RESULTS}check.txt",
        provenance=f"{RESULTS}provenance.json",
        layouts=lambda wildcards: layout_files(wildcards, contents.main_layout(study(wildcards))),
        fit=settling_fit,
        tables=lambda wildcards: expand(
            f"{TABLES}/{{name}}.tsv", name=contents.tables(study(wildcards)), **wildcards
        ),
        figures=lambda wildcards: expand(
            f"{FIGURES}/{{name}}.png", name=contents.figures(study(wildcards)), **wildcards
        ),
    output:
        f"{RESULTS}report.html",
    log:
        f"{LOGS}/report.log",
    conda:
        env()
    resources:
        mem_mb=memory(0),
        runtime=minutes(),
    params:
        collection=collection,
        drawn=lambda wildcards: study(wildcards)["draw"] * bool(study(wildcards)["layouts"]),
        texts=report_texts,
        sheet=lambda wildcards: [
            {key: value for key, value in vars(each).items() if key == "name" or "column" in key}
            for each in DATASETS[collection(wildcards)]
        ],
        flat=FLAT,
        code=code("publish/report_page"),
    script:
        "../scripts/publish/report_page.py"


rule paper:
    """Every figure and table of the SIDA study, with one table of each kind across the collections."""
    input:
        rules.all.input,
        metrics_wide=across_collections("metrics_wide"),
        mapping=across_collections("mapping"),
        runtime=across_collections("runtime"),
    output:
        metrics_wide="results/summary/metrics_wide.tsv",
        mapping="results/summary/mapping.tsv",
        runtime="results/summary/runtime.tsv",
    log:
        "results/summary/summary.log",
    conda:
        env()
    resources:
        mem_mb=sizing.IDLE_MB,
        runtime=sizing.START_MINUTES,
    params:
        code=code("publish/summary"),
    script:
        "../scripts/publish/summary.py"


rule headline:
    """The scoreboard, as one mean over the collections."""
    input:
        across_collections("scoreboard"),
    output:
        "results/summary/headline.tsv",
    log:
        "results/summary/headline.log",
    conda:
        env()
    resources:
        mem_mb=sizing.IDLE_MB,
        runtime=sizing.START_MINUTES,
    params:
        code=code("publish/headline"),
    script:
        "../scripts/publish/headline.py"
