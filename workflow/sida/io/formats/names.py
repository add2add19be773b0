"""Names that tell what a row or column of a matrix is."""

import re

ENSEMBL = re.compile(
    r"(?:gene[:-])?(?<![a-z\d])(ENS[a-z]*G\d{6,})(?:[._-]\d{1,3})*(?:[._-]PAR[._-]Y)?(?![a-z\d])",
    re.IGNORECASE,
)
"""A gene's id, with any version, copy number or mark of the Y chromosome."""
BARCODE = re.compile("[ACGT]{10,}")
COMMON_GENE = re.compile(r"RP[LS]\d+[A-Z]?|MT-(CO|ND)\d|ACTB|GAPDH|MALAT1|B2M", re.IGNORECASE)
GENOME = re.compile(r"((?:hg|mm|rn|dm|ce|GRC[hmz]|BDGP)\d[\d.]*(?:-\d{4}-[A-Z])?)(?:_+|-+)(.+)")
"""Cell Ranger's prefix in a reference of several genomes, and the gene's own name."""
ANNOTATION = re.compile(
    r"""(gene|tx|transcript)?[._ -]?(chr(om(osome)?)?|start|end|stop|strand|width|length)
        ([._ -]?(position|pos|bp))?
    | (gene|tx|transcript)[._ -]?gc([._ -]?content)? | gc[._ -]?content
    | (eff(ective)?|exon(ic)?)[._ -]?length | gene[._ -]?id | base_?mean
    | (entrez|ncbi|hgnc)([._ -]?gene)?([._ -]?id)?
    | n[._]?(genes?|umis?|counts?|reads|cells|features?)([._].*)? | num[._](genes|umis?|reads)
    | (total|pct|percent|log1p|log10)[._ ].+ | mito[._ ]?(ratio|frac\w*) | .+[._ ]score
    | lib(rary)?[._ ]?size | size[._ ]?factors? | (umap|t-?sne)[._ ]?\d | pc[._]\d+
    | .+_snn_res.* | (seurat[._])?clusters?([._ ]?id)? | leiden | louvain | (cell[._ ]?)?type
    | label | batch | donor | patient | sample([._ ]?id)? | replicate | age | sex | time(point)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
"""A column of numbers that describes the genes or cells beside it. Plain `GC` is a gene."""
NOT_GENES = {
    "a counting tool's summary": re.compile(
        r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+"
        r"|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
    ),
    "a spike-in": re.compile(r"ERCC[-._]\d{5}|SIRV\d+"),
    "an antibody or hashtag": re.compile(
        r".*[-._|]TotalSeq[-._]?[ABC]?.*|.*[-._|](ADT|pAbO|prot)"
        r"|(?!adt-?\d$)(ADT|HTO|Hashtag)[-._ \d].*",  # adt-1 is a worm's gene, ADT1 a plant's
        re.IGNORECASE,
    ),
    "a peak": re.compile(r"(chr)?(\d+|[XYM])[:_-]\d{3,}[-_]\d{3,}"),
    "a description of the cells": ANNOTATION,
}
KIND_COLUMN = re.compile(r"(feature[\s._-]?)?(bio)?(types?|class)|modality|assay", re.IGNORECASE)
OTHER_KINDS = re.compile(
    "(antibody|antigen|multiplexing|crispr guide) capture|antibody|adt|prot(ein)?|hto|custom|guide"
    "|peaks|atac|spike-in|ercc",
    re.IGNORECASE,
)
