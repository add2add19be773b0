rule download:
    """The only rule that needs the network, so a cluster runs it on the submit host."""
    output:
        temp(f"{WORK}/downloads.json"),  # so that an emptied cache is filled again when needed
    log:
        f"{LOGS}/download.log",
    localrule: True
    conda:
        env()
    resources:
        mem_mb=memory(0),
        runtime=minutes(100),
    params:
        urls=downloads,
        cache=option("cache"),
        code=code("download"),
    script:
        "../scripts/download.py"


rule check:
    """Runs first and alone. No result depends on it, so a failed check discards none."""
    input:
        downloaded,
    output:
        f"{RESULTS}check.txt",
    log:
        f"{LOGS}/check.log",
    priority: 100
    conda:
        env()
    threads: 256  # cut down to the cores that there are
    resources:
        mem_mb=reading_memory,
        runtime=minutes(READING_MINUTES, size=source_mb),
    params:
        inputs=lambda wildcards: contents.inputs(study(wildcards)),
        files=source_digest,
        query_files=query_digest,
        code=code("check"),
    script:
        "../scripts/check.py"


rule harmonise:
    """Join the data sets with every gene, under one spelling of each type."""
    input:
        downloaded,
    output:
        cells=CELLS,
        own=OWN,
        ledger=table_file("ledger", "Data"),
        caveats=table_file("caveats", "Data"),
        checksums=f"{WORK}/checksums.json",
    log:
        f"{LOGS}/harmonise.log",
    conda:
        env()
    resources:
        mem_mb=reading_memory,
        runtime=minutes(READING_MINUTES, size=source_mb),
    params:
        sources=sources,
        reserved=contents.RESERVED,
        files=source_digest,
        code=code("harmonise"),
    script:
        "../scripts/harmonise.py"


rule preprocess:
    """The cells as they are without the label table, their variable genes and the joint PCA."""
    input:
        downloaded,
    output:
        cells=UNEDITED,
        reductions=REDUCTIONS,
    log:
        f"{LOGS}/preprocess.log",
    conda:
        env()
    resources:
        mem_mb=reading_memory,
        runtime=minutes(READING_MINUTES, size=source_mb),
    params:
        sources=lambda wildcards: sources(wildcards) | {"labels": None},
        files=lambda wildcards: file_digest(source_files(wildcards, ("samples", "orthologues"))),
        code=code("preprocess"),
    script:
        "../scripts/preprocess.py"
