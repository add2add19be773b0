# The works that the methods text may cite, by first author and year. A method that is not here is
# cited as the registry has it.
Büttner 2019:
  cite: Büttner et al. 2019, Nature Methods
  title: A test metric for assessing single-cell RNA-seq batch correction
  doi: 10.1038/s41592-018-0254-1
Dann 2021:
  cite: Dann et al. 2021, Nature Biotechnology
  title: Differential abundance testing on single-cell data using k-nearest neighbor graphs
Dawid 1979:
  cite: Dawid and Skene 1979, Applied Statistics
  title: Maximum likelihood estimation of observer error-rates using the EM algorithm
  doi: 10.2307/2346806
Diehl 2016:
  cite: Diehl et al. 2016, Journal of Biomedical Semantics
  title: "The Cell Ontology 2016: enhanced content, modularization, and ontology interoperability"
  doi: 10.1186/s13326-016-0088-7
Ge 2021:
  cite: Ge et al. 2021, Journal of Computational Biology
  title: Supervised adversarial alignment of single-cell RNA-seq data
Haghverdi 2018:
  cite: Haghverdi et al. 2018, Nature Biotechnology
  title: Batch effects in single-cell RNA-sequencing data are corrected by matching mutual nearest neighbors
  doi: 10.1038/nbt.4091
Johansen 2019:
  cite: Johansen and Quon 2019, Genome Biology
  title: "scAlign: a tool for alignment, integration, and rare cell identification from scRNA-seq data"
  doi: 10.1186/s13059-019-1766-4
Korsunsky 2019:
  cite: Korsunsky et al. 2019, Nature Methods
  title: Fast, sensitive and accurate integration of single-cell data with Harmony
  doi: 10.1038/s41592-019-0619-0
Lopez 2018:
  cite: Lopez et al. 2018, Nature Methods
  title: Deep generative modeling for single-cell transcriptomics
  doi: 10.1038/s41592-018-0229-2
McInnes 2018:
  cite: McInnes et al. 2018, arXiv:1802.03426
  title: "UMAP: Uniform Manifold Approximation and Projection for dimension reduction"
Muzellec 2023:
  cite: Muzellec et al. 2023, Bioinformatics
  title: "PyDESeq2: a python package for bulk RNA-seq differential expression analysis"
  doi: 10.1093/bioinformatics/btad547
Poličar 2024:
  cite: Poličar et al. 2024, Journal of Statistical Software
  title: "openTSNE: a modular Python library for t-SNE dimensionality reduction and embedding"
  doi: 10.18637/jss.v109.i03
Ritchie 2015:
  cite: Ritchie et al. 2015, Nucleic Acids Research
  title: limma powers differential expression analyses for RNA-sequencing and microarray studies
  doi: 10.1093/nar/gkv007
Stuart 2019:
  cite: Stuart et al. 2019, Cell
  title: Comprehensive integration of single-cell data
  doi: 10.1016/j.cell.2019.05.031
Sun 2023:
  cite: Sun and Qiu 2023, Communications Biology
  title: Domain adaptation for supervised integration of scRNA-seq data
  doi: 10.1038/s42003-023-04668-7
Tran 2020:
  cite: Tran et al. 2020, Genome Biology
  title: A benchmark of batch-effect correction methods for single-cell RNA sequencing data
  doi: 10.1186/s13059-019-1850-9
Wolf 2018:
  cite: Wolf et al. 2018, Genome Biology
  title: "SCANPY: large-scale single-cell gene expression data analysis"
  doi: 10.1186/s13059-017-1382-0
Xu 2021:
  cite: Xu et al. 2021, Molecular Systems Biology
  title: Probabilistic harmonization and annotation of single-cell transcriptomics data with deep generative models
  doi: 10.15252/msb.20209620
Zhou 2022:
  cite: Zhou et al. 2022, Genome Biology
  title: "LinDA: linear models for differential abundance analysis of microbiome compositional data"
  doi: 10.1186/s13059-022-02655-5
